#include "core/tensor/layout.h"

namespace tb {

void fail_layout(const ElementType& type, Ints dims) {
  if (dims.size() > TB_MAX_RANK) {
    fail_argument("rank ", dims.size(), " is over the limit of ", int{TB_MAX_RANK});
  }
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] < 0) fail_argument("dims[", axis, "] is negative: ", dims[axis]);
  }
  fail_argument("dims are too large: the size of ", type.name, dims, " overflows");
}

void apply_strides(const Layout& layout, Extent& extent) {
  int64_t begin = 0;
  int64_t end = layout.type->bytes();
  int64_t row_major_stride = 1;
  bool contiguous = true;
  bool overflow = false;
  for (size_t axis = layout.dims.size(); axis-- > 0;) {
    const int64_t dim = layout.dims[axis];
    if (dim == 1) continue;
    contiguous &= layout.strides[axis] == row_major_stride;
    row_major_stride *= dim;
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(layout.strides[axis], dim - 1, &reach);
    overflow |= __builtin_mul_overflow(reach, layout.type->bytes(), &reach);
    overflow |= __builtin_add_overflow(begin, std::min<int64_t>(reach, 0), &begin);
    overflow |= __builtin_add_overflow(end, std::max<int64_t>(reach, 0), &end);
  }
  if (contiguous) return;
  if (layout.type->is_packed()) {
    fail(TB_CODE_FAILED_PRECONDITION, layout.type->name, " is packed and must be contiguous, but ",
         describe_shape(layout), " would have strides ", layout.strides);
  }
  if (overflow || end > kMaxBytes + begin) {
    fail_argument("strides ", layout.strides, " are too large: the span of ",
                  describe_shape(layout), " overflows");
  }
  extent.begin = begin;
  extent.end = end;
  extent.contiguous = false;
}

std::string describe_shape(const Layout& layout) { return concat(layout.type->name, layout.dims); }

}  // namespace tb
