// Owning the library's handles, and turning its statuses and text into Python's.
#ifndef TENSORBUF_PYTHON_HANDLE_H_
#define TENSORBUF_PYTHON_HANDLE_H_

#include <string>
#include <string_view>
#include <utility>

#include "interpreter.h"
#include "library.h"

namespace tensorbuf::python {

// Raises the exception that fits the status. One that says that the object cannot be had in the
// form asked for becomes `refusal`, if given: the exchange protocols want BufferError for those.
[[noreturn]] void Raise(TB_Status status, PyObject* refusal);

[[noreturn]] void RaiseAs(PyObject* exception, TB_Status status);

inline void Check(TB_Status status, PyObject* refusal = nullptr) {
  if (status != 0) Raise(status, refusal);
}

// A status with an exception's type and message.
TB_Status StatusOf(PyObject* exception);

// Clears the exception that is set, if any, and gives its status. Ctrl-C is raised again later.
TB_Status TakeException();

// Like WithGil, for a callback that reports failure. `call` fails by leaving an exception set.
template <typename Call>
TB_Status StatusWithGil(const Call& call) {
  TB_Status status = 0;
  const bool ran = WithGil([&] {
    call();
    status = TakeException();
  });
  return ran ? status : tb.NewStatus(TB_CODE_UNAVAILABLE, "the Python interpreter has ended");
}

// For getters, which can only fail if other code has released a handle that was ours.
int64_t CheckAnswer(int64_t answer);

nb::str Decode(std::string_view text);

// Refuses text that C would cut short. It must be a Python object's own, which ends with a NUL.
const char* CString(std::string_view text, const char* what);

inline const char* CPath(const nb::bytes& path) {
  return CString({path.c_str(), path.size()}, "path");
}

// One handle, released with the object. Python's Tensor, Storage, File and so on derive from it.
//
// Another thread may close it whenever the GIL is released or Python code runs. The library copes
// with that inside a call; whoever keeps a pointer for longer needs a handle of their own (Retain).
class Handle {
 public:
  explicit Handle(TB_Handle value) : value_(value) {}
  Handle(Handle&& other) noexcept : value_(other.Give()) {}
  ~Handle() {
    Close();
    if (pin_ != 0) Release(pin_);
  }

  // The handle, still owned. Raises if closed.
  TB_Handle Get() const {
    if (value_ == 0) throw nb::value_error("the object is closed");
    return value_;
  }

  bool closed() const { return value_ == 0; }
  TB_Handle Give() { return std::exchange(value_, 0); }
  Handle Retain() const;

  void Close() {
    if (value_ != 0) Release(Give());
  }

  // Keeps the bytes alive, closed or not, as long as this object is.
  void Pin() {
    if (pin_ == 0) pin_ = Retain().Give();
  }

 private:
  static void Release(TB_Handle handle) {
    Parking([&] { return tb.Release(handle); });
  }

  TB_Handle value_;
  TB_Handle pin_ = 0;
};

inline TB_Handle GetOrNone(const Handle* owner) { return owner != nullptr ? owner->Get() : 0; }

// Gives a handle to a new object of the class that was registered for its TB_KIND_*.
nb::object Wrap(int32_t kind, TB_Handle handle);

// Calls a function whose last parameter is the new handle, and wraps that.
template <typename Function, typename... Args>
nb::object Make(int32_t kind, Function function, Args... args) {
  TB_Handle made = 0;
  Check(Parking([&] { return function(args..., &made); }));
  return Wrap(kind, made);
}

// Each part of the extension adds its own functions.
nb::class_<Handle> BindHandle(nb::module_& m, const PyType_Slot* slots);
const PyType_Slot* BufferSlots();
void BindAllocator(nb::module_& m);
void BindArrow(nb::module_& m);
void BindArrowNulls(nb::module_& m);
void BindBuffer(nb::module_& m);
void BindBufferProtocol(nb::module_& m);
void BindCopy(nb::module_& m);
void BindDelegate(nb::module_& m);
void BindDLPack(nb::module_& m, nb::class_<Handle>& handle);
void BindFile(nb::module_& m);
void BindHandover(nb::module_& m);
void BindMaking(nb::module_& m);
void BindReadiness(nb::module_& m);
void BindStorage(nb::module_& m);
void BindTensor(nb::module_& m);
void BindValueRange(nb::module_& m);
void BindWriter(nb::module_& m);

}  // namespace tensorbuf::python

#endif
