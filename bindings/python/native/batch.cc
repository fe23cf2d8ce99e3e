// Taking slices by their indices, and joining tensors (see _batch.py).
#include <deque>
#include <vector>

#include "readiness.h"
#include "tensor.h"

namespace tensorbuf::python {
namespace {

using namespace nb::literals;

nb::object Take(const Handle& from, int32_t axis, const Handle& indices, int32_t dtype,
                const Handle* to, uint32_t flags) {
  const TB_Tensor source = from.Get();
  const TB_Tensor picks = indices.Get();
  const TB_Tensor target = GetOrNone(to);
  TB_Tensor made = 0;
  const TB_Status status = WithoutGil([&] {
    return target != 0 ? tb.TakeInto(target, source, axis, picks, flags)
                       : tb.Take(source, axis, picks, dtype, flags, &made);
  });
  if (tb.GetCode(status) == TB_CODE_OUT_OF_RANGE) RaiseAs(PyExc_IndexError, status);
  Check(status);
  return target != 0 ? nb::none() : Wrap(TB_KIND_TENSOR, made);
}

// A tensor over a row-major array, for the length of one call. It costs a tenth of a Python one.
class Loan {
 public:
  Loan(nb::handle array, int32_t dtype) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_ND) != 0) {
      PyErr_Clear();
      return;
    }
    const std::vector<int64_t> dims(view_.shape, view_.shape + view_.ndim);
    tb.NewTensor(dtype, dims.data(), view_.ndim, view_.buf, view_.len, nullptr, nullptr, &tensor_);
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    tb.Release(tensor_);
    PyBuffer_Release(&view_);
  }

  // 0 if the array cannot be lent so.
  TB_Tensor tensor() const { return tensor_; }

 private:
  Py_buffer view_{};
  TB_Tensor tensor_ = 0;
};

// Parts with the class and the dtype of `sample`, a NumPy array or None, are lent if they can be.
// `convert` makes a tensor of any other.
nb::object Concatenate(const nb::tuple& parts, nb::handle sample, int32_t sample_dtype,
                       const nb::callable& convert, int32_t axis, const Handle* padding,
                       int32_t dtype, const Handle* to, uint32_t flags) {
  const nb::str key("dtype");
  const nb::object usual = nb::getattr(sample, key, nb::none());
  std::deque<Loan> loans;
  nb::list converted;
  std::vector<TB_Tensor> tensors;
  for (const nb::handle part : parts) {
    const bool is_usual =
        !sample.is_none() && part.type().is(sample.type()) && nb::getattr(part, key).is(usual);
    TB_Tensor tensor = is_usual ? loans.emplace_back(part, sample_dtype).tensor() : 0;
    if (tensor == 0) {
      const nb::object values = Steal(Parking(
          [&] { return PyObject_CallFunctionObjArgs(convert.ptr(), part.ptr(), nullptr); }));
      converted.append(values);
      tensor = nb::cast<const Handle&>(values).Get();
    }
    tensors.push_back(tensor);
  }
  const TB_Tensor filler = GetOrNone(padding);
  const TB_Tensor target = GetOrNone(to);
  TB_Tensor made = 0;
  Check(WithoutGil([&] {
    return target != 0
               ? tb.ConcatenateInto(target, tensors.data(), tensors.size(), axis, filler, flags)
               : tb.Concatenate(tensors.data(), tensors.size(), axis, filler, dtype, flags, &made);
  }));
  return target != 0 ? nb::none() : Wrap(TB_KIND_TENSOR, made);
}

}  // namespace

void BindBatch(nb::module_& m) {
  m.attr("CONCATENATE_STACK") = int{TB_CONCATENATE_STACK};
  m.def("take", Take, "source"_a, "axis"_a, "indices"_a, "dtype"_a, "to"_a.none(), "flags"_a);
  m.def("concatenate", Concatenate, "parts"_a, "sample"_a.none(), "sample_dtype"_a, "convert"_a,
        "axis"_a, "padding"_a.none(), "dtype"_a, "to"_a.none(), "flags"_a);
}

}  // namespace tensorbuf::python
