// Python's buffer protocol for tensors and storages.
#include <memory>
#include <vector>

#include "readiness.h"
#include "tensor.h"

namespace tensorbuf::python {
namespace {

// The `struct` module's code for a type, or NULL.
const char* FormatOf(int32_t dtype) {
  // clang-format off
  switch (dtype) {
    case TB_BOOL: return "?";
    case TB_INT8: return "b";
    case TB_UINT8: return "B";
    case TB_INT16: return "h";
    case TB_UINT16: return "H";
    case TB_INT32: return sizeof(long) == 4 ? "l" : "i";
    case TB_UINT32: return sizeof(long) == 4 ? "L" : "I";
    case TB_INT64: return sizeof(long) == 8 ? "l" : "q";  // NumPy prefers `long`.
    case TB_UINT64: return sizeof(long) == 8 ? "L" : "Q";
    case TB_FLOAT16: return "e";
    case TB_FLOAT32: return "f";
    case TB_FLOAT64: return "d";
    case TB_COMPLEX64: return "Zf";
    case TB_COMPLEX128: return "Zd";
    default: return nullptr;
  }
  // clang-format on
}

bool Has(int flags, int request) { return (flags & request) == request; }

// The shape, then the strides in bytes. A view's `internal` owns it.
using Layout = std::vector<Py_ssize_t>;

void DescribeBytes(Py_buffer& view, Layout& layout) {
  layout = {view.len, 1};
  view.ndim = 1;
  view.itemsize = 1;
  view.format = const_cast<char*>(FormatOf(TB_UINT8));
}

// Why the protocol cannot show the tensor's values, or NULL.
const char* Obstacle(const TB_TensorSpec& spec) {
  if (spec.allocation_type == TB_ALLOCATION_NONE) return "the tensor is dataless: allocate() it";
  if (spec.allocation_type == TB_ALLOCATION_DEVICE) return "the bytes are on a device";
  if (spec.quantization != nullptr) {
    return "the tensor is quantized: dequantize() gives its values, raw_view() its integers";
  }
  if (spec.sparsity != nullptr) {
    return "the tensor is sparse: to_dense() gives its values, raw_view() the stored ones";
  }
  if (spec.dtype == TB_STRING) return "the tensor holds strings: use tolist() or raw_view()";
  return nullptr;
}

void Describe(const TB_TensorSpec& spec, int flags, Py_buffer& view, Layout& layout) {
  if (const char* obstacle = Obstacle(spec)) throw nb::buffer_error(obstacle);
  view.buf = spec.data;
  view.len = spec.byte_size;
  view.readonly = (spec.flags & TB_MEMORY_READ_ONLY) != 0;
  view.format = const_cast<char*>(FormatOf(spec.dtype));
  const bool is_block = tb.TypeBlockLength(spec.dtype) > 1;
  if (view.format == nullptr && Has(flags, PyBUF_FORMAT)) {
    PyErr_Format(PyExc_BufferError,
                 "the buffer protocol has no format for %s: use %s, or view() the bits as an "
                 "integer type",
                 tb.TypeName(spec.dtype), is_block ? "astype()" : "numpy()");
    throw nb::python_error();
  }
  view.itemsize = tb.TypeBits(spec.dtype) / 8;
  if (view.itemsize == 0 || is_block) return DescribeBytes(view, layout);
  view.ndim = spec.rank;
  layout.assign(spec.dims, spec.dims + spec.rank);
  for (int32_t axis = 0; axis < spec.rank; ++axis) {
    // A stride that addresses nothing may be any number, so this may wrap.
    layout.push_back(static_cast<Py_ssize_t>(static_cast<size_t>(spec.strides[axis]) *
                                             static_cast<size_t>(view.itemsize)));
  }
}

// Refuses a request that the view cannot meet, and leaves out what was not asked for.
void FitToRequest(Py_buffer& view, int flags) {
  if (view.readonly != 0 && Has(flags, PyBUF_WRITABLE)) {
    throw nb::buffer_error("the bytes are read-only");
  }
  const char order = !Has(flags, PyBUF_STRIDES) || Has(flags, PyBUF_C_CONTIGUOUS) ? 'C'
                     : Has(flags, PyBUF_F_CONTIGUOUS)                             ? 'F'
                     : Has(flags, PyBUF_ANY_CONTIGUOUS)                           ? 'A'
                                                                                  : '\0';
  if (order != '\0' && PyBuffer_IsContiguous(&view, order) == 0) {
    throw nb::buffer_error("the tensor is not contiguous in the order that was asked for");
  }
  if (!Has(flags, PyBUF_FORMAT)) view.format = nullptr;
  if (!Has(flags, PyBUF_STRIDES)) view.strides = nullptr;
  if (!Has(flags, PyBUF_ND)) {
    view.shape = nullptr;
    view.ndim = 1;
  }
}

// NumPy asks for a buffer, discards any exception, and calls `__array__`, which would wait again.
// So the exception that ended a thread's last wait is kept for that, without its traceback. It is
// in the thread's dict, which goes with the thread.
thread_local TB_Handle source_of_ended_wait = 0;
constexpr const char* kEndedWaitKey = "tensorbuf.ended_wait";

void RememberEndedWait(TB_Handle source, const nb::python_error& error) {
  const nb::handle thread_dict = PyThreadState_GetDict();
  thread_dict[kEndedWaitKey] = nb::make_tuple(error.type(), error.value().attr("args"));
  source_of_ended_wait = source;
}

void RaiseEndedWait(const Handle& source) {
  if (source_of_ended_wait != source.Get()) return;
  source_of_ended_wait = 0;
  const nb::object ended = nb::handle(PyThreadState_GetDict())[kEndedWaitKey];
  PyErr_SetObject(PyTuple_GetItem(ended.ptr(), 0), PyTuple_GetItem(ended.ptr(), 1));
  throw nb::python_error();
}

// A request for a writable buffer tells of a write.
void* WaitForData(TB_Handle source, const Handle& tensor, bool write) {
  try {
    void* data = nullptr;
    // Another thread may start new work before this one has the GIL back.
    while (data == nullptr) {
      WaitUntilReady(tensor, write, kForever);
      data = SpecOf(tensor).data;
    }
    return data;
  } catch (const nb::python_error& error) {
    RememberEndedWait(source, error);
    // Those who ask for a writable buffer, such as `readinto`, discard the exception too.
    if (write && error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    throw;
  }
}

void Export(Handle& source, Py_buffer& view, int flags) {
  if (source_of_ended_wait == source.Get()) source_of_ended_wait = 0;
  const int64_t kind = CheckAnswer(tb.HandleKind(source.Get()));
  if (kind != TB_KIND_TENSOR && kind != TB_KIND_STORAGE) {
    throw nb::buffer_error("only tensors and storages have bytes");
  }
  Handle held = kind == TB_KIND_TENSOR ? source.Retain() : AsBytes(source);
  auto layout = std::make_unique<Layout>();
  Describe(SpecOf(held), flags, view, *layout);
  if (view.ndim > 0) {
    view.shape = layout->data();
    view.strides = view.shape + view.ndim;
  }
  FitToRequest(view, flags);
  const bool write = Has(flags, PyBUF_WRITABLE);
  if (write || view.buf == nullptr) view.buf = WaitForData(source.Get(), held, write);
  // This is how `numpy.ndarray(buffer=x)` asks. It releases the view at once and holds only `x`.
  if (Has(flags, PyBUF_ANY_CONTIGUOUS) && !Has(flags, PyBUF_FORMAT)) source.Pin();
  // The view's owner is a bare Handle, which cannot be closed.
  view.obj = Parking([&] { return nb::cast(std::move(held)); }).release().ptr();
  view.internal = layout.release();
}

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  *view = {};
  try {
    if (!nb::inst_ready(self)) throw nb::buffer_error("the object is not initialized");
    Export(*nb::inst_ptr<Handle>(self), *view, flags);
    return 0;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    const bool closed = error.type() == nb::exception_type::value_error;
    PyErr_SetString(closed ? PyExc_ValueError : PyExc_BufferError, error.what());
  } catch (const std::exception&) {
    PyErr_NoMemory();
  }
  return -1;
}

void ReleaseBuffer(PyObject* /*self*/, Py_buffer* view) {
  delete static_cast<Layout*>(view->internal);
}

}  // namespace

void BindBufferProtocol(nb::module_& m) { m.def("raise_ended_wait", RaiseEndedWait); }

const PyType_Slot* BufferSlots() {
  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)},
                                      {Py_bf_releasebuffer, reinterpret_cast<void*>(ReleaseBuffer)},
                                      {0, nullptr}};
  return slots;
}

}  // namespace tensorbuf::python
