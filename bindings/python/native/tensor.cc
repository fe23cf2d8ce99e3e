// Describing and viewing tensors.
#include "tensor.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "dims.h"

namespace tensorbuf::python {
namespace {

// A TB_TensorSpec that owns the dims, the strides and the name. Its other pointers only tell
// whether they were set.
struct TensorInfo : TB_TensorSpec {
  explicit TensorInfo(const TB_TensorSpec& spec)
      : TB_TensorSpec(spec),
        own_dims(dims, dims + rank),
        own_strides(strides, strides + rank),
        own_name(name) {}

  std::vector<int64_t> own_dims;
  std::vector<int64_t> own_strides;
  std::string own_name;
};

nb::str UniqueName(const Handle& tensor) {
  std::string name(CheckAnswer(tb.TensorUniqueName(tensor.Get(), nullptr, 0)), '\0');
  CheckAnswer(tb.TensorUniqueName(tensor.Get(), name.data(), name.size() + 1));
  return Decode(name);
}

// None stands for an unknown rank.
bool ShapesAreCompatible(nb::handle first, nb::handle second) {
  const Dims one(first.is_none() ? nb::tuple() : first, "first");
  const Dims other(second.is_none() ? nb::tuple() : second, "second");
  const int32_t answer =
      tb.ShapesAreCompatible(one.data(), first.is_none() ? TB_UNKNOWN_RANK : one.rank(),
                             other.data(), second.is_none() ? TB_UNKNOWN_RANK : other.rank());
  if (answer < 0) throw nb::value_error("a shape has a dim below -1");
  return answer == 1;
}

void BindInfo(nb::module_& m) {
  nb::class_<TensorInfo>(m, "TensorInfo", nb::is_final())
      .def_ro("dtype", &TensorInfo::dtype)
      .def_ro("dims", &TensorInfo::own_dims)
      .def_ro("strides", &TensorInfo::own_strides)
      .def_ro("byte_offset", &TensorInfo::byte_offset)
      .def_ro("flags", &TensorInfo::flags)
      .def_ro("is_contiguous", &TensorInfo::is_contiguous)
      .def_ro("element_count", &TensorInfo::element_count)
      .def_ro("byte_size", &TensorInfo::byte_size)
      .def_ro("device_type", &TensorInfo::device_type)
      .def_ro("device_id", &TensorInfo::device_id)
      .def_ro("allocation_type", &TensorInfo::allocation_type)
      .def_ro("string_capacity", &TensorInfo::string_capacity)
      .def_prop_ro("is_quantized",
                   [](const TensorInfo& info) { return info.quantization != nullptr; })
      .def_prop_ro("is_sparse", [](const TensorInfo& info) { return info.sparsity != nullptr; })
      .def_prop_ro("name", [](const TensorInfo& info) { return Decode(info.own_name); })
      .def_prop_ro("address",
                   [](const TensorInfo& info) { return reinterpret_cast<uintptr_t>(info.data); });
  m.def("tensor_info", [](const Handle& tensor) { return TensorInfo(SpecOf(*Steady(tensor))); });
  m.def("unique_name", UniqueName);
  m.def("shapes_are_compatible", ShapesAreCompatible, nb::arg("first").none(),
        nb::arg("second").none());
  m.def("tensor_storage",
        [](const Handle& tensor) { return Make(TB_KIND_STORAGE, tb.TensorStorage, tensor.Get()); });
}

template <typename Function, typename... Args>
nb::object View(Function function, const Handle& tensor, Args... args) {
  return Make(TB_KIND_TENSOR, function, tensor.Get(), args...);
}

void BindViews(nb::module_& m) {
  m.def("reshape", [](const Handle& tensor, nb::handle shape) {
    const Dims dims(shape, "shape");
    return View(tb.Reshape, tensor, dims.data(), dims.rank());
  });
  m.def("broadcast", [](const Handle& tensor, nb::handle shape) {
    const Dims dims(shape, "shape");
    return View(tb.Broadcast, tensor, dims.data(), dims.rank());
  });
  m.def("transpose", [](const Handle& tensor, const std::vector<int32_t>& axes) {
    return View(tb.Transpose, tensor, axes.data(), static_cast<int32_t>(axes.size()));
  });
  m.def("slice_axes", [](const Handle& tensor, nb::handle starts, nb::handle counts,
                         nb::handle steps, uint64_t dropped_axes) {
    const Dims first(starts, "starts");
    return View(tb.SliceAxes, tensor, first.data(), Dims(counts, "counts").data(),
                Dims(steps, "steps").data(), first.rank(), dropped_axes);
  });
  m.def("index", [](const Handle& tensor, int32_t axis, int64_t position) {
    return View(tb.Index, tensor, axis, position);
  });
  m.def("bitcast",
        [](const Handle& tensor, int32_t dtype) { return View(tb.Bitcast, tensor, dtype); });
  m.def("rename", [](const Handle& tensor, std::string_view name) {
    return View(tb.Rename, tensor, CString(name, "name"));
  });
  m.def("raw_view", [](const Handle& tensor) { return View(tb.RawView, tensor); });
}

}  // namespace

Handle AsBytes(const Handle& storage) {
  const int64_t size = CheckAnswer(tb.StorageSize(storage.Get()));
  TB_TensorSpec spec{};
  spec.struct_size = sizeof(spec);
  spec.dtype = TB_UINT8;
  spec.rank = 1;
  spec.dims = &size;
  TB_Tensor tensor = 0;
  Check(tb.NewTensorFromSpec(&spec, storage.Get(), &tensor));
  return Handle(tensor);
}

Handle SampleTensor() {
  const int64_t size = 0;
  TB_Tensor tensor = 0;
  Check(tb.AllocateTensor(TB_UINT8, &size, 1, &tensor));
  return Handle(tensor);
}

void BindTensor(nb::module_& m) {
  m.attr("SPARSE_LEVEL_DENSE") = int{TB_SPARSE_LEVEL_DENSE};
  m.attr("SPARSE_LEVEL_CSR") = int{TB_SPARSE_LEVEL_CSR};
  BindInfo(m);
  BindViews(m);
}

}  // namespace tensorbuf::python
