// TB_Buffer structs, ours and those that others own.
#include "readiness.h"
#include "tensor.h"

namespace tensorbuf::python {
namespace {

// Nothing counts references to a TB_Buffer. The GIL keeps it open during a call, or else the lock
// that each function below takes on the object.
class BufferStruct {
 public:
  BufferStruct(TB_Buffer* buffer, bool owned) : buffer_(buffer), owned_(owned) {
    if (buffer == nullptr) throw std::bad_alloc();
  }
  BufferStruct(BufferStruct&& other) noexcept
      : buffer_(std::exchange(other.buffer_, nullptr)), owned_(other.owned_) {}
  ~BufferStruct() { Close(); }

  TB_Buffer* Get() const {
    if (buffer_ == nullptr) throw nb::value_error("the buffer is closed");
    return buffer_;
  }

  bool closed() const { return buffer_ == nullptr; }

  void Close() {
    TB_Buffer* buffer = std::exchange(buffer_, nullptr);
    if (owned_) Parking([&] { tb.DeleteBuffer(buffer); });
  }

 private:
  TB_Buffer* buffer_;
  bool owned_;
};

BufferStruct CopyOf(const Handle& storage) {
  const Handle source = storage.Retain();
  const void* data = tb.StorageData(source.Get());
  const int64_t size = CheckAnswer(tb.StorageSize(source.Get()));
  return {WithoutGilIf(IsLarge(size), [&] { return tb.NewBufferFromString(data, size); }), true};
}

nb::bytes CopyData(const BufferStruct& self) {
  const TB_Buffer& buffer = *self.Get();
  return nb::bytes(buffer.data, buffer.data != nullptr ? buffer.length : 0);
}

void Put(const Handle& storage, const BufferStruct& self) {
  // Another thread may close or fill the struct during the wait.
  const TB_Storage source = storage.Get();
  TB_Buffer filled{};
  Check(Reading(AsBytes(storage).Get(), 0, [&] { return tb.StorageToBuffer(source, &filled); }));
  if (self.closed() || self.Get()->data != nullptr) {
    Parking([&] { filled.data_deallocator(const_cast<void*>(filled.data), filled.length); });
    throw nb::value_error(self.closed() ? "the buffer is closed" : "the buffer is not empty");
  }
  *self.Get() = filled;
}

}  // namespace

void BindBuffer(nb::module_& m) {
  nb::class_<BufferStruct>(m, "BufferStruct", nb::is_final())
      .def_prop_ro("closed", &BufferStruct::closed, nb::lock_self())
      .def_prop_ro(
          "address",
          [](const BufferStruct& self) { return reinterpret_cast<uintptr_t>(self.Get()); },
          nb::lock_self())
      .def_prop_ro(
          "length", [](const BufferStruct& self) { return self.Get()->length; }, nb::lock_self());
  m.def("new_buffer", [] { return BufferStruct(tb.NewBuffer(), true); });
  m.def("new_buffer_from_copy", CopyOf);
  m.def("borrow_buffer", [](uintptr_t address) {
    return BufferStruct(reinterpret_cast<TB_Buffer*>(address), false);
  });
  m.def("close_buffer", [](BufferStruct& self) { self.Close(); }, nb::arg().lock());
  m.def("copy_buffer_data", CopyData, nb::arg().lock());
  m.def(
      "storage_from_buffer",
      [](const BufferStruct& self, uint32_t flags) {
        return Make(TB_KIND_STORAGE, tb.StorageFromBuffer, self.Get(), flags);
      },
      nb::arg().lock(), nb::arg());
  m.def("storage_to_buffer", Put, nb::arg(), nb::arg().lock());
}

}  // namespace tensorbuf::python
