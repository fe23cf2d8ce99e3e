// Allocators whose callbacks are the methods of a Python object (see _allocator.py).
#include <nanobind/stl/string_view.h>

#include "handle.h"

namespace tensorbuf::python {
namespace {

// These use Python's C API directly: they may not throw, nor have anything to unwind.

TB_Status Allocate(size_t size, size_t alignment, void* pool, void** data,
                   size_t* allocated_bytes) {
  return StatusWithGil([&] {
    PyObject* answer =
        PyObject_CallMethod(static_cast<PyObject*>(pool), "allocate", "KK", size, alignment);
    uintptr_t address = 0;
    if (answer != nullptr && PyArg_ParseTuple(answer, "KK", &address, allocated_bytes) != 0) {
      *data = reinterpret_cast<void*>(address);
    }
    Py_XDECREF(answer);
  });
}

void Deallocate(void* data, size_t /*size*/, size_t /*alignment*/, void* arg) {
  auto* pool = static_cast<PyObject*>(arg);
  const auto address = reinterpret_cast<uintptr_t>(data);
  WithGil([&] { DropAnswer(pool, PyObject_CallMethod(pool, "deallocate", "K", address)); });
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

void BindAllocator(nb::module_& m) {
  m.def("new_allocator", NewAllocator);
  m.def("new_pool", [](size_t max_idle_bytes) {
    return Make(TB_KIND_ALLOCATOR, tb.NewPoolAllocator, max_idle_bytes);
  });
}

}  // namespace tensorbuf::python
