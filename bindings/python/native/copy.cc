// Copying values between tensors, and to and from bytes, strings and protos.
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <vector>

#include "dims.h"
#include "readiness.h"
#include "tensor.h"

namespace tensorbuf::python {
namespace {

void Copy(const Handle& to, const Handle& from, uint32_t flags, int32_t max_threads,
          const nb::bytes& scales, const nb::bytes& biases, int32_t axis) {
  TB_CopyOptions options{};
  options.struct_size = sizeof(options);
  options.flags = flags | TB_COPY_BROADCAST;
  options.max_threads = max_threads;
  options.double_scales = ItemsOf<double>(scales);
  options.double_biases = ItemsOf<double>(biases);
  options.count = std::max(CountOf<double>(scales), CountOf<double>(biases));
  options.axis = axis;
  const TB_Tensor target = to.Get();
  const TB_Tensor source = from.Get();
  const bool slow = MayWait(source, TB_ACCESS_READ) || IsLarge(tb.TensorByteSize(target));
  Check(WithoutGilIf(MayWait(target, TB_ACCESS_OVERWRITE) || slow,
                     [&] { return tb.CopyTensorWithOptions(target, source, &options); }));
}

nb::object Resize(const Handle& tensor, nb::handle shape) {
  const Dims dims(shape, "shape");
  const TB_Tensor source = tensor.Get();
  TB_Tensor resized = 0;
  Check(WithoutGil([&] { return tb.Resize(source, dims.data(), dims.rank(), &resized); }));
  return Wrap(TB_KIND_TENSOR, resized);
}

void Reset(const Handle& tensor) {
  const TB_Tensor target = tensor.Get();
  Check(WithoutGilIf(MayWait(target, TB_ACCESS_OVERWRITE) || IsLarge(tb.TensorByteSize(target)),
                     [&] { return tb.ResetVariable(target); }));
}

nb::object Read(const Handle& tensor, Py_ssize_t size) {
  const TB_Tensor source = tensor.Get();
  nb::object bytes = Steal(PyBytes_FromStringAndSize(nullptr, size));
  char* to = PyBytes_AsString(bytes.ptr());
  Check(Reading(source, size, [&] { return tb.TensorRead(source, to, size); }));
  return bytes;
}

// The bytes of a storage that Python has wrapped, and that nobody else can reach.
std::string_view Wrapped(const Handle& storage) {
  return {static_cast<const char*>(tb.StorageData(storage.Get())),
          static_cast<size_t>(CheckAnswer(tb.StorageSize(storage.Get())))};
}

void Write(const Handle& tensor, const Handle& storage) {
  const TB_Tensor target = tensor.Get();
  const std::string_view from = Wrapped(storage);
  const auto size = static_cast<int64_t>(from.size());
  const int32_t access = size == tb.TensorByteSize(target) ? TB_ACCESS_OVERWRITE : TB_ACCESS_WRITE;
  Check(WithoutGilIf(MayWait(target, access) || IsLarge(size),
                     [&] { return tb.TensorWrite(target, from.data(), from.size()); }));
}

nb::object NewStrings(nb::handle shape, const std::vector<nb::bytes>& strings) {
  const Dims dims(shape, "shape");
  std::vector<const char*> starts;
  std::vector<size_t> lengths;
  for (const nb::bytes& string : strings) {
    starts.push_back(string.c_str());
    lengths.push_back(string.size());
  }
  return Make(TB_KIND_TENSOR, tb.NewStringTensor, dims.data(), dims.rank(), starts.data(),
              lengths.data());
}

// In row-major order.
nb::list Strings(const Handle& tensor) {
  const Handle held = tensor.Retain();
  const TB_Tensor source = held.Get();
  const int64_t count = SpecOf(held).element_count;
  nb::list strings;
  for (int64_t index = 0; index < count; ++index) {
    const char* data = nullptr;
    size_t length = 0;
    Check(Reading(source, 0, [&] { return tb.TensorStringAt(source, index, &data, &length); }));
    strings.append(nb::bytes(data, length));
  }
  return strings;
}

// A copy of what `fill` puts in an empty TB_Buffer.
template <typename Fill>
nb::bytes Filled(const Fill& fill) {
  struct Owned : TB_Buffer {
    ~Owned() {
      if (data_deallocator != nullptr) data_deallocator(const_cast<void*>(data), length);
    }
  } buffer{};
  Check(fill(&buffer));
  return nb::bytes(buffer.data, buffer.length);
}

template <auto kFunction>
nb::bytes Described(const Handle& memory) {
  return Filled([&](TB_Buffer* buffer) {
    return Parking([&] { return (tb.*kFunction)(memory.Get(), buffer); });
  });
}

template <auto kFunction>
nb::bytes Encoded(const Handle& tensor) {
  const TB_Tensor source = tensor.Get();
  return Filled([&](TB_Buffer* buffer) {
    return Reading(source, tb.TensorByteSize(source),
                   [&] { return (tb.*kFunction)(source, buffer); });
  });
}

nb::object FromProto(const Handle& storage, size_t max_implied_bytes) {
  const std::string_view proto = Wrapped(storage);
  TB_Tensor tensor = 0;
  Check(WithoutGil(
      [&] { return tb.FromTensorProto(proto.data(), proto.size(), max_implied_bytes, &tensor); }));
  return Wrap(TB_KIND_TENSOR, tensor);
}

nb::object FromTFLiteStrings(const Handle& storage, nb::handle shape) {
  const Dims dims(shape, "shape");
  const std::string_view data = Wrapped(storage);
  TB_Tensor tensor = 0;
  Check(WithoutGilIf(IsLarge(static_cast<int64_t>(data.size())), [&] {
    return tb.FromTFLiteStrings(dims.data(), dims.rank(), data.data(), data.size(), &tensor);
  }));
  return Wrap(TB_KIND_TENSOR, tensor);
}

}  // namespace

Handle Clone(const Handle& tensor, int32_t dtype, uint32_t flags) {
  const TB_Tensor source = tensor.Get();
  TB_Tensor clone = 0;
  Check(Reading(source, tb.TensorByteSize(source),
                [&] { return tb.CloneTensor(source, dtype, flags, &clone); }));
  return Handle(clone);
}

void BindCopy(nb::module_& m) {
  m.attr("COPY_SATURATE") = int{TB_COPY_SATURATE};
  m.attr("COPY_TIES_AWAY") = int{TB_COPY_TIES_AWAY};
  m.def("max_threads", tb.MaxThreads);
  m.def("set_max_threads", [](int32_t count) { Check(tb.SetMaxThreads(count)); });
  m.def("clone", [](const Handle& tensor, int32_t dtype, uint32_t flags) {
    return Wrap(TB_KIND_TENSOR, Clone(tensor, dtype, flags).Give());
  });
  m.def("copy", Copy);
  m.def("resize", Resize);
  m.def("reset_variable", Reset);
  m.def("read", Read);
  m.def("write", Write);
  m.def("new_strings", NewStrings);
  m.def("strings", Strings);
  m.def("to_tflite_strings", Encoded<&Library::ToTFLiteStrings>);
  m.def("from_tflite_strings", FromTFLiteStrings);
  m.def("allocation_description", Described<&Library::FillAllocationDescription>);
  m.def("tensor_description", Described<&Library::FillTensorDescription>);
  m.def("to_proto", Encoded<&Library::ToTensorProto>);
  m.def("from_proto", FromProto);
}

}  // namespace tensorbuf::python
