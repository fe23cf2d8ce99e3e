// Reading shapes, strides and other arrays from Python's objects.
#ifndef TENSORBUF_PYTHON_DIMS_H_
#define TENSORBUF_PYTHON_DIMS_H_

#include <array>

#include "interpreter.h"
#include "library.h"

namespace tensorbuf::python {

// The C array that Python has packed into `bytes`, or NULL if it is empty.
template <typename Item>
const Item* ItemsOf(const nb::bytes& bytes) {
  return bytes.size() > 0 ? static_cast<const Item*>(bytes.data()) : nullptr;
}

template <typename Item>
size_t CountOf(const nb::bytes& bytes) {
  return bytes.size() / sizeof(Item);
}

// One integer or a sequence of them.
class Dims {
 public:
  Dims(nb::handle source, const char* what) : what_(what) {
    if (!PyTuple_CheckExact(source.ptr()) && PySequence_Check(source.ptr()) == 0) {
      Append(source);
      return;
    }
    const nb::object items = Steal(Parking([&] { return PySequence_Tuple(source.ptr()); }));
    for (const nb::handle item : nb::borrow<nb::tuple>(items)) Append(item);
  }

  const int64_t* data() const { return values_.data(); }
  int32_t rank() const { return rank_; }

 private:
  void Append(nb::handle item) {
    if (rank_ == TB_MAX_RANK) Fail(PyExc_ValueError, "%s has more than 64 axes", item);
    if (!PyLong_Check(item.ptr()) && PyIndex_Check(item.ptr()) == 0) {
      Fail(PyExc_TypeError, "%s takes integers, not %s", item);
    }
    int overflow = 0;
    const int64_t value =
        Parking([&] { return PyLong_AsLongLongAndOverflow(item.ptr(), &overflow); });
    if (overflow != 0) Fail(PyExc_ValueError, "%s has a value beyond 64 bits", item);
    if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    values_[rank_++] = value;
  }

  [[noreturn]] void Fail(PyObject* exception, const char* format, nb::handle item) const {
    PyErr_Format(exception, format, what_, nb::inst_name(item).c_str());
    throw nb::python_error();
  }

  const char* what_;
  int32_t rank_ = 0;
  std::array<int64_t, TB_MAX_RANK> values_;
};

}  // namespace tensorbuf::python

#endif
