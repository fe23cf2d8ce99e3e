#include "handle.h"

#include <array>

namespace tensorbuf::python {
namespace {

using namespace nb::literals;

// By TB_KIND_*. Never released: a finalizer may make a tensor at any point of Python's exit.
std::array<nb::handle, TB_KIND_SIGNAL + 1> classes;

PyObject* ExceptionFor(int32_t code, PyObject* refusal) {
  switch (code) {
    case TB_CODE_FAILED_PRECONDITION:
      return refusal != nullptr ? refusal : PyExc_ValueError;
    case TB_CODE_UNIMPLEMENTED:
      return refusal != nullptr ? refusal : PyExc_NotImplementedError;
    case TB_CODE_INVALID_ARGUMENT:
    case TB_CODE_OUT_OF_RANGE:
    case TB_CODE_DATA_LOSS:
      return PyExc_ValueError;
    case TB_CODE_DEADLINE_EXCEEDED:
      return PyExc_TimeoutError;
    case TB_CODE_NOT_FOUND:
      return PyExc_FileNotFoundError;
    case TB_CODE_ALREADY_EXISTS:
      return PyExc_FileExistsError;
    case TB_CODE_PERMISSION_DENIED:
      return PyExc_PermissionError;
    case TB_CODE_RESOURCE_EXHAUSTED:
      return PyExc_MemoryError;
    case TB_CODE_UNAVAILABLE:
      return PyExc_OSError;
    default:
      return PyExc_RuntimeError;
  }
}

nb::object Describe(TB_Handle handle) {
  const int64_t length = tb.Describe(handle, nullptr, 0);
  if (length < 0) return nb::none();
  std::string text(length, '\0');
  if (tb.Describe(handle, text.data(), text.size() + 1) < 0) return nb::none();
  return Decode(text);
}

}  // namespace

void Raise(TB_Status status, PyObject* refusal) {
  RaiseAs(ExceptionFor(tb.GetCode(status), refusal), status);
}

void RaiseAs(PyObject* exception, TB_Status status) {
  if (tb.GetCode(status) == TB_CODE_CANCELLED) RunSignalHandlers();
  std::array<char, TB_MESSAGE_CAPACITY> message{};
  tb.Message(status, message.data(), message.size());
  PyErr_SetObject(exception, Decode(message.data()).ptr());
  throw nb::python_error();
}

TB_Status StatusOf(PyObject* exception) {
  const auto is = [&](PyObject* type) { return PyErr_GivenExceptionMatches(exception, type) != 0; };
  const int32_t code = is(PyExc_MemoryError) ? TB_CODE_RESOURCE_EXHAUSTED
                       : is(PyExc_Exception) ? TB_CODE_UNKNOWN
                                             : TB_CODE_CANCELLED;
  PyObject* type =
      PyObject_GetAttrString(reinterpret_cast<PyObject*>(Py_TYPE(exception)), "__name__");
  PyObject* text = type != nullptr ? PyUnicode_FromFormat("%S: %S", type, exception) : nullptr;
  PyErr_Clear();
  if (text == nullptr) text = Py_XNewRef(type);
  PyObject* bytes =
      text != nullptr ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : nullptr;
  const TB_Status status =
      tb.NewStatus(code, bytes != nullptr ? PyBytes_AsString(bytes) : "an exception");
  PyErr_Clear();
  Py_XDECREF(type);
  Py_XDECREF(text);
  Py_XDECREF(bytes);
  return status;
}

TB_Status TakeException() {
  PyObject* type = nullptr;
  PyObject* exception = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &exception, &traceback);
  if (type == nullptr) return 0;
  PyErr_NormalizeException(&type, &exception, &traceback);
  const TB_Status status = StatusOf(exception);
  const bool is_interrupt = type == PyExc_KeyboardInterrupt;
  for (PyObject* part : {type, exception, traceback}) Py_XDECREF(part);
  if (is_interrupt) PyErr_SetInterrupt();
  return status;
}

int64_t CheckAnswer(int64_t answer) {
  if (answer < 0)
    throw nb::value_error("the object was just closed, or other code has released its handle");
  return answer;
}

nb::str Decode(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

const char* CString(std::string_view text, const char* what) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  if (text.find('\0') == std::string_view::npos) return text.data();
  throw nb::value_error((std::string(what) + " has a NUL character in it").c_str());
}

Handle Handle::Retain() const {
  TB_Handle retained = 0;
  Check(tb.Retain(Get(), &retained));
  return Handle(retained);
}

nb::object Wrap(int32_t kind, TB_Handle handle) {
  Handle owner(handle);
  // Allocating may collect garbage, and so run finalizers.
  nb::object object = Parking([&] { return nb::inst_alloc(classes.at(kind)); });
  new (nb::inst_ptr<Handle>(object)) Handle(std::move(owner));
  nb::inst_mark_ready(object);
  return object;
}

nb::class_<Handle> BindHandle(nb::module_& m, const PyType_Slot* slots) {
  nb::class_<Handle> handle(m, "Handle", nb::type_slots(slots), nb::is_weak_referenceable());
  handle.def(
      "__init__", [](Handle* self, Handle& source) { new (self) Handle(std::move(source)); },
      "source"_a);

  m.def("register_class", [](int32_t kind, const nb::type_object& type) {
    classes.at(kind) = nb::handle(type).inc_ref();
  });
  m.def("handle_kind", [](TB_Handle raw) { return tb.HandleKind(raw); });
  m.def("adopt", Wrap);
  m.def("retain", [](int32_t kind, TB_Handle raw) { return Make(kind, tb.Retain, raw); });
  m.def("retain_read_only",
        [](int32_t kind, const Handle& self) { return Make(kind, tb.RetainReadOnly, self.Get()); });
  m.def("lend", [](const Handle& self) { return self.Get(); });
  m.def("give", [](const Handle& self) { return self.Retain().Give(); });
  m.def("close", [](Handle& self) { self.Close(); });
  m.def("is_closed", [](const Handle& self) { return self.closed(); });
  m.def("is_only_reference",
        [](const Handle& self) { return CheckAnswer(tb.IsOnlyReference(self.Get())) == 1; });
  m.def("shares_root", [](const Handle& first, const Handle& second) {
    return CheckAnswer(tb.SharesRoot(first.Get(), second.Get())) == 1;
  });
  m.def("describe", Describe);
  return handle;
}

}  // namespace tensorbuf::python
