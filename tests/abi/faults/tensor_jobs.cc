// The paths through views, copies and foreign forms that one plain call of each function misses.
#include "tests/abi/faults/steps.h"
#include "tests/abi/faults/sweep.h"
#include "tests/abi/objects.h"
#include "tests/capi/foreign.h"

namespace test {
namespace {

constexpr int64_t kSignature[] = {TB_UNKNOWN_DIM, 3};
constexpr float kScales[] = {1, 2, 3, 4};
constexpr TB_Quantization kBlockwise = {
    .struct_size = sizeof kBlockwise, .scales = kScales, .count = 4, .block_size = 2, .axis = 1};

Held words() { return strings({2, 3}, {"a", "bc", "", "a string that is not short", "e", "f"}); }

Held transposed(TB_Tensor tensor) { return make(API(TB_Transpose), tensor, nullptr, 0); }

// Descriptions

std::string make_view_and_clone(TB_TensorSpec spec) {
  spec.struct_size = sizeof spec;
  spec.rank = 2;
  spec.dims = kDims;
  spec.flags |= TB_MEMORY_ZEROED;
  const Held tensor = make(API(TB_NewTensorFromSpec), &spec, 0);
  const Held renamed = make(API(TB_Rename), tensor, "a name too long to be stored inline");
  std::string values = values_of(make(API(TB_RawView), renamed));
  values += values_of(make(API(TB_CloneTensor), renamed, 0, TB_MEMORY_READ_ONLY));
  if (spec.sparsity) return values;
  const Held reversed = make(API(TB_Slice), renamed, 0, 1, 2, -1);
  values += values_of(make(API(TB_CloneTensor), transposed(reversed), 0, 0));
  return values + values_of(make(API(TB_Index), reversed, 0, 1));
}

std::string resize_and_reset() {
  const int64_t taller[] = {3, 3};
  const Held variable = counting({2, 3}, {.dtype = TB_INT8,
                                          .flags = TB_TENSOR_VARIABLE,
                                          .signature = kSignature,
                                          .scale = 2,
                                          .zero_point = 5});
  std::string values = values_of(make(API(TB_Resize), variable, &taller[0], 2));
  change(variable, API(TB_ResetVariable), variable);
  const TB_TensorSpec spec = {.struct_size = sizeof spec,
                              .dtype = TB_STRING,
                              .rank = 2,
                              .dims = kDims,
                              .flags = TB_TENSOR_VARIABLE,
                              .signature = kSignature,
                              .string_capacity = 64};
  const Held text = make(API(TB_NewTensorFromSpec), &spec, 0);
  change(text, API(TB_CopyTensor), text, words(), 0);
  values += values_of(make(API(TB_Resize), text, &taller[0], 2));
  change(text, API(TB_ResetVariable), text);
  return values + state_of(variable) + values_of(text);
}

std::string plan_arena() {
  const TB_ArenaRequest requests[] = {{kBytes, 0, 0, 1},
                                      {100, 256, 1, 2},
                                      {kBytes, 0, 2, 3},
                                      {kBytes, 0, 0, 0, TB_ARENA_PERSISTENT}};
  const Held arena = make(API(TB_NewArena), &requests[0], std::size(requests), 0, TB_MEMORY_ZEROED);
  std::string plan;
  for (int64_t i = 0; i < std::ssize(requests); ++i) {
    plan += values_of(make(API(TB_NewArenaTensor), arena, i, &kTensorSpec));
    plan += std::to_string(API(TB_ArenaOffset)(arena, i));
  }
  return plan;
}

// Copies

std::string copy(TB_Tensor to, TB_Tensor from) {
  change(to, API(TB_CopyTensor), to, from, 0);
  return state_of(to);
}

std::string convert(const TB_TensorSpec& to, const TB_TensorSpec& from) {
  return copy(counting({2, 3}, to), counting({2, 3}, from));
}

std::string scale_channels() {
  const Held to = counting({2, 3}, {.dtype = TB_INT8, .quantization = &kPerChannel});
  const TB_CopyOptions options = {
      .struct_size = sizeof options, .scales = kScales, .biases = kScales, .count = 3, .axis = 1};
  change(to, API(TB_CopyTensorWithOptions), to, counting({2, 3}, {.dtype = TB_UINT8}), &options);
  return state_of(to);
}

std::string dequantize_blocks() {
  const Held to = counting({32, 2}, {.dtype = TB_FLOAT16});
  return copy(transposed(to), counting({2, 32}, {.dtype = TB_GGML_Q8_0}));
}

std::string copy_onto_itself() {
  const Held square = counting({3, 3}, {.dtype = TB_INT16});
  const Held turned = transposed(square);
  void* bytes = API(TB_TensorMutableData)(square);
  std::string states = copy(square, turned);
  change(square, API(TB_TensorWrite), turned, bytes, 18);
  change(square, API(TB_TensorRead), turned, bytes, 16);
  const Held text = words();
  return states + state_of(square) + copy(text, make(API(TB_Slice), text, 0, 1, 2, -1));
}

std::string read_sparse() {
  std::string dense(6, 'x');
  const Held sparse = counting({2, 3}, {.dtype = TB_INT8, .sparsity = &kSparsity});
  if (!attempt(API(TB_TensorRead), sparse, dense.data(), 5)) {
    expect(dense == "xxxxxx", "a read that failed wrote something");
    ok(API(TB_TensorRead)(sparse, dense.data(), 5));
  }
  return dense;
}

// Foreign forms

std::string through_arrow(TB_Tensor tensor, uint32_t flags) {
  ArrowSchema schema{};
  ArrowArray array{};
  step(API(TB_ToArrow), tensor, flags, &schema, &array);
  const Held imported = make(API(TB_FromArrow), &schema, &array, flags & TB_ARROW_ALLOW_COPY);
  std::string values = schema.format + values_of(imported);
  const Exposure exposure;
  schema.release(&schema);
  return values;
}

std::string arrow_numbers() {
  const Held cube = counting({2, 3, 4}, {.dtype = TB_INT16, .name = "a name that is not short"});
  const int32_t axes[] = {0, 2, 1};
  std::string values = through_arrow(cube, 0);
  values += through_arrow(make(API(TB_Transpose), cube, &axes[0], 3), 0);
  return values + through_arrow(transposed(cube), TB_ARROW_ALLOW_COPY);
}

std::string arrow_bools_and_strings() {
  const Held bools = counting({11}, {.dtype = TB_BOOL});
  std::string values = through_arrow(bools, 0);
  values += through_arrow(bools, TB_ARROW_ALLOW_COPY);
  values += through_arrow(strings({2}, {"a", "bc"}), TB_ARROW_ALLOW_COPY | TB_ARROW_UTF8);
  return values + through_arrow(transposed(words()), TB_ARROW_ALLOW_COPY);
}

std::string through_dlpack() {
  const Held tensor = transposed(counting({2, 3}, {.dtype = TB_INT16}));
  DLManagedTensorVersioned* exported = nullptr;
  step(API(TB_ToDLPack), tensor, &exported);
  return values_of(make(API(TB_FromDLPack), exported));
}

std::string through_buffers() {
  const Held tensor = counting({2, 3}, {.dtype = TB_INT16});
  const Held storage = make(API(TB_TensorStorage), tensor);
  // Exports that are equal but have other roots are held together.
  const Held twin =
      make(API(TB_NewStorage), API(TB_TensorMutableData)(tensor), 12, nullptr, nullptr, 0);
  TB_Buffer first{}, second{};
  step(API(TB_StorageToBuffer), storage, &first);
  std::string states = state_of(make(API(TB_StorageFromBuffer), &first, 0));
  step(API(TB_StorageToBuffer), storage, &first);
  step(API(TB_StorageToBuffer), twin, &second);
  states += state_of(make(API(TB_StorageFromBuffer), &second, 0));
  return states + spend(first);
}

std::string from_proto(const std::string& proto) {
  return values_of(make(API(TB_FromTensorProto), proto.data(), proto.size(), 0));
}

std::string through_protos() {
  // Two float32 values for four elements.
  const std::string implied =
      "\x08\x01\x12\x04\x12\x02\x08\x04\x2A\x08"
      "abcdefgh";
  std::string values = from_proto(implied);
  values += from_proto(fill(API(TB_ToTensorProto), transposed(words())));
  for (const TB_TensorSpec& spec : {TB_TensorSpec{.dtype = TB_INT4},
                                    {.dtype = TB_FLOAT16},
                                    {.dtype = TB_INT8, .sparsity = &kSparsity}}) {
    values += from_proto(fill(API(TB_ToTensorProto), counting({2, 3}, spec)));
  }
  TB_Tensor refused = 0;
  refuse(TB_CODE_DATA_LOSS, API(TB_FromTensorProto), implied.data(), implied.size() - 1, 0,
         &refused);
  return values;
}

std::string through_tflite_strings() {
  const std::string packed = fill(API(TB_ToTFLiteStrings), transposed(words()));
  return values_of(make(API(TB_FromTFLiteStrings), &kDims[0], 2, packed.data(), packed.size()));
}

}  // namespace

std::vector<Job> tensor_jobs() {
  std::vector<Job> jobs = {{"Resize and reset", resize_and_reset},
                           {"Plan an arena", plan_arena},
                           {"Scale channels", scale_channels},
                           {"Dequantize blocks", dequantize_blocks},
                           {"Copy onto itself", copy_onto_itself},
                           {"Read a sparse tensor", read_sparse},
                           {"Numbers through Arrow", arrow_numbers},
                           {"Bools and strings through Arrow", arrow_bools_and_strings},
                           {"Through DLPack", through_dlpack},
                           {"Through buffers", through_buffers},
                           {"Through protos", through_protos},
                           {"Through TFLite's strings", through_tflite_strings}};
  const std::map<std::string, TB_TensorSpec> specs = {
      {"resizable", {.dtype = TB_FLOAT16, .signature = kSignature}},
      {"per-channel", {.dtype = TB_INT8, .quantization = &kPerChannel}},
      {"blockwise", {.dtype = TB_INT8, .quantization = &kBlockwise}},
      {"sparse", {.dtype = TB_INT8, .quantization = &kPerChannel, .sparsity = &kSparsity}},
      {"string", {.dtype = TB_STRING, .string_capacity = kBytes}}};
  for (const auto& [name, spec] : specs) {
    jobs.push_back({"Make, view and clone: " + name, std::bind_front(make_view_and_clone, spec)});
    if (spec.dtype == TB_STRING) continue;
    const TB_TensorSpec packed = {.dtype = TB_INT4, .quantization = &kBlockwise};
    jobs.push_back({"Quantize to int4: " + name, std::bind_front(convert, packed, spec)});
  }
  return jobs;
}

}  // namespace test
