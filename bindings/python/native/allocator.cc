// Allocators whose callbacks are the methods of a Python object (see _allocator.py).
#include <nanobind/stl/string_view.h>

#include "handle.h"

namespace tensorbuf::python {
namespace {

// These use Python's C API directly: they may not throw, nor have anything to unwind.

TB_Status Allocate(size_t size, size_t alignment, void* pool, void** data,
                   size_t* allocated_bytes) {
  TB_Status status = TB_CODE_INTERNAL;
  const bool ran = WithGil([&] {
    PyObject* answer =
        PyObject_CallMethod(static_cast<PyObject*>(pool), "allocate", "kk", size, alignment);
    int code = 0;
    const char* message = nullptr;
    uintptr_t address = 0;
    if (answer != nullptr &&
        PyArg_ParseTuple(answer, "iskk", &code, &message, &address, allocated_bytes) != 0) {
      *data = reinterpret_cast<void*>(address);
      status = tb.NewStatus(code, message);
    } else {
      PyErr_WriteUnraisable(static_cast<PyObject*>(pool));
    }
    Py_XDECREF(answer);
  });
  return ran ? status : tb.NewStatus(TB_CODE_UNAVAILABLE, "the Python interpreter has ended");
}

void Deallocate(void* data, size_t /*size*/, size_t /*alignment*/, void* pool) {
  WithGil([&] {
    PyObject* answer = PyObject_CallMethod(static_cast<PyObject*>(pool), "deallocate", "k",
                                           reinterpret_cast<uintptr_t>(data));
    if (answer == nullptr) PyErr_WriteUnraisable(static_cast<PyObject*>(pool));
    Py_XDECREF(answer);
  });
}

nb::object NewAllocator(std::string_view name, nb::handle pool) {
  TB_AllocatorSpec spec{};
  spec.struct_size = sizeof(spec);
  spec.name = CString(name, "name");
  spec.allocate = Allocate;
  spec.deallocate = Deallocate;
  spec.destroy = DropObject;
  spec.arg = pool.ptr();
  TB_Allocator allocator = 0;
  Check(tb.NewAllocator(&spec, 0, &allocator));
  pool.inc_ref();
  return Wrap(TB_KIND_ALLOCATOR, allocator);
}

}  // namespace

void BindAllocator(nb::module_& m) { m.def("new_allocator", NewAllocator); }

}  // namespace tensorbuf::python
