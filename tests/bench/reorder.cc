// oneDNN's reorder for peers.py: planned once, so that each copy is one call.
#include <dnnl.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

using dnnl::memory;

struct Array {
  const char* dtype;
  void* data;
  const int64_t* strides;
};

struct Reorder {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::reorder primitive;
  std::vector<dnnl_exec_arg_t> arguments;
  std::vector<memory> memories;

  memory add_argument(int role, const memory::desc& description, void* data) {
    memories.emplace_back(description, engine, data);
    arguments.push_back({role, memories.back().get()});
    return memories.back();
  }
};

namespace {

memory::desc describe(const memory::dims& dims, const Array& array) {
  using Type = memory::data_type;
  static const std::map<std::string, Type> kTypes = {{"float32", Type::f32},
                                                     {"float16", Type::f16},
                                                     {"bfloat16", Type::bf16},
                                                     {"float8_e4m3fn", Type::f8_e4m3},
                                                     {"float8_e5m2", Type::f8_e5m2},
                                                     {"int8", Type::s8},
                                                     {"uint8", Type::u8}};
  return {dims, kTypes.at(array.dtype), {array.strides, array.strides + dims.size()}};
}

}  // namespace

// Any scales are those of the int8 side: one in all, or one for each index of axis 0. Gives
// NULL if oneDNN would use its reference loop, which takes many seconds for a large copy.
extern "C" Reorder* new_reorder(const int64_t* dims, int32_t rank, const Array* to,
                                const Array* from, float* scales, int64_t scale_count) {
  auto reorder = std::make_unique<Reorder>();
  const memory::dims shape(dims, dims + rank);
  const memory source = reorder->add_argument(DNNL_ARG_SRC, describe(shape, *from), from->data);
  const memory target = reorder->add_argument(DNNL_ARG_DST, describe(shape, *to), to->data);
  dnnl::primitive_attr attributes;
  if (scale_count > 0) {
    const int side = std::string(to->dtype) == "int8" ? DNNL_ARG_DST : DNNL_ARG_SRC;
    attributes.set_scales_mask(side, scale_count > 1 ? 1 : 0);
    reorder->add_argument(DNNL_ARG_ATTR_SCALES | side,
                          {{scale_count}, memory::data_type::f32, memory::format_tag::a}, scales);
  }
  const dnnl::reorder::primitive_desc plan(source, target, attributes);
  if (std::string(plan.impl_info_str()) == "simple:any") return nullptr;
  reorder->primitive = dnnl::reorder(plan);
  return reorder.release();
}

extern "C" int32_t run_reorder(const Reorder* reorder) {
  return dnnl_primitive_execute(reorder->primitive.get(), reorder->stream.get(),
                                static_cast<int>(reorder->arguments.size()),
                                reorder->arguments.data());
}

extern "C" void delete_reorder(Reorder* reorder) { delete reorder; }
