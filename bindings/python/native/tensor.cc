// Making, describing, viewing and copying tensors.
#include "tensor.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <vector>

#include "dims.h"

namespace tensorbuf::python {
namespace {

using namespace nb::literals;

// From _dtype.py: a dict of the types' names, which is far quicker than TB_TypeFromName, and a
// function for every other spelling. Never released.
nb::handle type_codes;
nb::handle find_type_code;

int32_t ParseType(nb::handle dtype) {
  if (PyUnicode_Check(dtype.ptr())) {
    const nb::object name = Steal(PyUnicode_FromObject(dtype.ptr()));
    const nb::handle code = PyDict_GetItemWithError(type_codes.ptr(), name.ptr());
    if (code.is_valid()) return static_cast<int32_t>(PyLong_AsLong(code.ptr()));
  }
  return nb::cast<int32_t>(
      Steal(Parking([&] { return PyObject_CallOneArg(find_type_code.ptr(), dtype.ptr()); })));
}

TB_TensorSpec NewSpec(const Dims& shape, nb::handle dtype, std::string_view name) {
  TB_TensorSpec spec{};
  spec.struct_size = sizeof(spec);
  spec.dtype = ParseType(dtype);
  spec.rank = shape.rank();
  spec.dims = shape.data();
  spec.name = CString(name, "name");
  return spec;
}

// Only decides whether to release the GIL, so it may be rough, or wrap for a shape that is refused.
int64_t RoughByteSize(const TB_TensorSpec& spec) {
  uint64_t bits = tb.TypeBits(spec.dtype);
  for (int32_t axis = 0; axis < spec.rank; ++axis) bits *= spec.dims[axis];
  return static_cast<int64_t>(bits / 8);
}

template <uint32_t kFlags>
nb::object Allocate(nb::handle shape, nb::handle dtype, std::string_view name,
                    const Handle* allocator, size_t alignment) {
  const Dims dims(shape, "shape");
  TB_TensorSpec spec = NewSpec(dims, dtype, name);
  spec.allocator = allocator != nullptr ? allocator->Get() : 0;
  spec.alignment = alignment;
  spec.flags = kFlags;
  TB_Tensor tensor = 0;
  const int64_t work = kFlags == TB_MEMORY_ZEROED ? RoughByteSize(spec) : 0;
  Check(WithoutGilIfLarge(work, [&] { return tb.NewTensorFromSpec(&spec, 0, &tensor); }));
  return Wrap(TB_KIND_TENSOR, tensor);
}

// The most frequent call of all, without the cost of keywords and a spec.
nb::object AllocatePlain(nb::handle shape, nb::handle dtype) {
  const Dims dims(shape, "shape");
  return Make(TB_KIND_TENSOR, tb.AllocateTensor, ParseType(dtype), dims.data(), dims.rank());
}

nb::object OverStorage(const Handle& storage, nb::handle shape, nb::handle dtype,
                       nb::handle strides, size_t offset, std::string_view name) {
  const Dims dims(shape, "shape");
  TB_TensorSpec spec = NewSpec(dims, dtype, name);
  spec.byte_offset = offset;
  std::optional<Dims> steps;
  if (!strides.is_none()) {
    spec.strides = steps.emplace(strides, "strides").data();
    if (steps->rank() != dims.rank()) throw nb::value_error("strides and shape differ in length");
  }
  return Make(TB_KIND_TENSOR, tb.NewTensorFromSpec, &spec, storage.Get());
}

// A TB_TensorSpec that owns what it points to.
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
      .def_prop_ro("name", [](const TensorInfo& info) { return Decode(info.own_name); })
      .def_prop_ro("address",
                   [](const TensorInfo& info) { return reinterpret_cast<uintptr_t>(info.data); });
  m.def("tensor_info", [](const Handle& tensor) { return TensorInfo(SpecOf(tensor)); });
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
  m.def("slice", [](const Handle& tensor, int32_t axis, int64_t start, int64_t count,
                    int64_t step) { return View(tb.Slice, tensor, axis, start, count, step); });
  m.def("index", [](const Handle& tensor, int32_t axis, int64_t position) {
    return View(tb.Index, tensor, axis, position);
  });
  m.def("bitcast",
        [](const Handle& tensor, int32_t dtype) { return View(tb.Bitcast, tensor, dtype); });
  m.def("rename", [](const Handle& tensor, std::string_view name) {
    return View(tb.Rename, tensor, CString(name, "name"));
  });
}

void Copy(const Handle& to, const Handle& from, uint32_t flags) {
  const TB_Tensor target = to.Get();
  const TB_Tensor source = from.Get();
  Check(WithoutGilIfLarge(tb.TensorByteSize(target),
                          [&] { return tb.CopyTensor(target, source, flags); }));
}

nb::object Read(const Handle& tensor, Py_ssize_t size) {
  const TB_Tensor source = tensor.Get();
  nb::object bytes = Steal(PyBytes_FromStringAndSize(nullptr, size));
  char* to = PyBytes_AS_STRING(bytes.ptr());
  Check(WithoutGilIfLarge(size, [&] { return tb.TensorRead(source, to, size); }));
  return bytes;
}

void Write(const Handle& tensor, const Handle& storage) {
  const TB_Tensor target = tensor.Get();
  const Handle source = storage.Retain();
  const void* from = tb.StorageData(source.Get());
  const int64_t size = CheckAnswer(tb.StorageSize(source.Get()));
  Check(WithoutGilIfLarge(size, [&] { return tb.TensorWrite(target, from, size); }));
}

void WaitUntilReady(const Handle& tensor, bool write, int64_t timeout_ns) {
  const TB_Tensor handle = tensor.Get();
  Check(WithoutGil([&] {
    return write ? tb.TensorWaitForWriteReady(handle, timeout_ns, nullptr)
                 : tb.TensorWaitForReadReady(handle, timeout_ns, nullptr);
  }));
}

// These two are public as they are: a Python wrapper would cost as much as the call itself.
template <uint32_t kFlags>
void BindAllocate(nb::module_& m, const char* name, const char* doc) {
  m.def(name, Allocate<kFlags>, "shape"_a, "dtype"_a, nb::kw_only(), "name"_a = "",
        "allocator"_a.none() = nb::none(), "alignment"_a = 0, doc);
}

}  // namespace

Handle Clone(const Handle& tensor, int32_t dtype, uint32_t flags) {
  const TB_Tensor source = tensor.Get();
  TB_Tensor clone = 0;
  Check(WithoutGilIfLarge(tb.TensorByteSize(source),
                          [&] { return tb.CloneTensor(source, dtype, flags, &clone); }));
  return Handle(clone);
}

void BindTensor(nb::module_& m) {
  m.def("register_types", [](const nb::dict& codes, const nb::callable& finder) {
    type_codes = nb::handle(codes).inc_ref();
    find_type_code = nb::handle(finder).inc_ref();
  });
  m.attr("COPY_SATURATE") = int{TB_COPY_SATURATE};
  m.def("empty", AllocatePlain);
  BindAllocate<0>(m, "empty", "A new row-major tensor, 64-byte aligned, with its bytes not set.");
  BindAllocate<TB_MEMORY_ZEROED>(m, "zeros", "Like `empty`, but every byte is zero.");
  m.def("tensor_over_storage", OverStorage, "storage"_a, "shape"_a, "dtype"_a, "strides"_a.none(),
        "offset"_a, "name"_a);
  BindInfo(m);
  BindViews(m);
  m.def("clone", [](const Handle& tensor, int32_t dtype, uint32_t flags) {
    return Wrap(TB_KIND_TENSOR, Clone(tensor, dtype, flags).Give());
  });
  m.def("copy", Copy);
  m.def("read", Read);
  m.def("write", Write);
  m.def("wait_until_ready", WaitUntilReady);
}

}  // namespace tensorbuf::python
