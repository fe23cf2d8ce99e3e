// The structs of Arrow's C data interface, and the capsules that carry them.
#ifndef TENSORBUF_PYTHON_ARROW_H_
#define TENSORBUF_PYTHON_ARROW_H_

#include "handle.h"

struct ArrowSchema {
  static constexpr const char* kCapsuleName = "arrow_schema";

  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  static constexpr const char* kCapsuleName = "arrow_array";

  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  static constexpr const char* kCapsuleName = "arrow_array_stream";

  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

namespace tensorbuf::python {

// One of the structs, released at the end of its scope unless a consumer has moved it out.
template <typename Struct>
struct Owned : Struct {
  Owned() : Struct() {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

// The struct in a capsule that has not been consumed.
template <typename Struct>
Struct& Contents(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Struct::kCapsuleName) == 0) {
    PyErr_Format(PyExc_TypeError, "expected a capsule named %s", Struct::kCapsuleName);
    throw nb::python_error();
  }
  auto* contents = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), Struct::kCapsuleName));
  if (contents->release == nullptr) throw nb::value_error("the Arrow capsule has been consumed");
  return *contents;
}

}  // namespace tensorbuf::python

#endif
