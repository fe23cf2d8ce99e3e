#include "core/tensor/layout.h"

namespace tb {

void fail_layout(const Layout& layout) {
  if (layout.dims.size() > TB_MAX_RANK) {
    fail_argument("rank ", layout.dims.size(), " is over the limit of ", int{TB_MAX_RANK});
  }
  for (size_t axis = 0; axis < layout.dims.size(); ++axis) {
    if (layout.dims[axis] < 0) fail_argument("dims[", axis, "] is negative: ", layout.dims[axis]);
  }
  fail_argument("dims are too large: the size of ", describe_shape(layout), " overflows");
}

Extent measure_strides(const Layout& layout, const Extent& row_major) {
  Extent extent{row_major.count, row_major.byte_size, 0, layout.type->bytes(), true};
  int64_t row_major_stride = 1;
  bool overflow = false;
  for (size_t axis = layout.dims.size(); axis-- > 0;) {
    const int64_t dim = layout.dims[axis];
    if (dim == 1) continue;
    extent.contiguous &= layout.strides[axis] == row_major_stride;
    row_major_stride *= dim;
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(layout.strides[axis], dim - 1, &reach);
    overflow |= __builtin_mul_overflow(reach, layout.type->bytes(), &reach);
    int64_t& side = reach < 0 ? extent.begin : extent.end;
    overflow |= __builtin_add_overflow(side, reach, &side);
  }
  if (extent.contiguous) return row_major;
  if (layout.type->is_packed()) {
    fail(TB_CODE_FAILED_PRECONDITION, layout.type->name, " is packed and must be contiguous, but ",
         describe_shape(layout), " would have strides ", layout.strides);
  }
  if (overflow || extent.end > kMaxBytes + extent.begin) {
    fail_argument("strides ", layout.strides, " are too large: the span of ",
                  describe_shape(layout), " overflows");
  }
  return extent;
}

std::string describe_shape(const Layout& layout) { return concat(layout.type->name, layout.dims); }

}  // namespace tb
