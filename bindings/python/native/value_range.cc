// The loop of `tensorbuf show`, which would be a hundred times slower in Python.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "tensor.h"

namespace tensorbuf::python {
namespace {

template <typename Number, size_t kParts = 1>
nb::tuple RangeOf(const TB_TensorSpec& spec) {
  using Limits = std::numeric_limits<Number>;
  using Element = std::array<Number, kParts>;
  Number low = Limits::has_infinity ? Limits::infinity() : Limits::max();
  Number high = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  int64_t nans = 0;
  for (const Element& element : std::span(static_cast<Element*>(spec.data), spec.element_count)) {
    bool is_nan = false;
    for (const Number part : element) {
      is_nan |= std::isnan(part);
      // Both keep their first argument if the second is NaN.
      low = std::min(low, part);
      high = std::max(high, part);
    }
    nans += is_nan ? 1 : 0;
  }
  return nb::make_tuple(low, high, nans);
}

// The least and greatest numbers and the count of NaNs, after conversion to a widest type. If there
// are no numbers, the least is above the greatest.
nb::tuple ValueRange(const Handle& tensor, int32_t wide_type) {
  const Handle values = Clone(tensor, wide_type, 0);
  const TB_TensorSpec spec = SpecOf(values);
  switch (spec.dtype) {
    case TB_BOOL:
      return RangeOf<uint8_t>(spec);
    case TB_INT64:
      return RangeOf<int64_t>(spec);
    case TB_UINT64:
      return RangeOf<uint64_t>(spec);
    case TB_FLOAT64:
      return RangeOf<double>(spec);
    case TB_COMPLEX128:
      return RangeOf<double, 2>(spec);
    default:
      throw nb::type_error("the type is not the widest of its kind");
  }
}

}  // namespace

void BindValueRange(nb::module_& m) { m.def("value_range", ValueRange); }

}  // namespace tensorbuf::python
