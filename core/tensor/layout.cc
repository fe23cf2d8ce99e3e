#include "core/tensor/layout.h"

namespace tb {

namespace {

// Corrects a row-major extent for the layout's strides.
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

}  // namespace

Extent measure(const Layout& layout) {
  if (layout.dims.size() > TB_MAX_RANK) {
    fail_argument("rank ", layout.dims.size(), " is over the limit of ", int{TB_MAX_RANK});
  }
  // As in NumPy, the dims beside a 0 must be valid too: they still make up the strides.
  int64_t count = 1;
  bool empty = false;
  bool overflow = false;
  for (size_t axis = 0; axis < layout.dims.size(); ++axis) {
    const int64_t dim = layout.dims[axis];
    if (dim < 0) fail_argument("dims[", axis, "] is negative: ", dim);
    empty |= dim == 0;
    overflow |= __builtin_mul_overflow(count, std::max<int64_t>(dim, 1), &count);
  }
  const ElementType& type = *layout.type;
  if (type.is_block() && (layout.dims.empty() || layout.dims.back() % type.block_length != 0)) {
    fail(TB_CODE_FAILED_PRECONDITION, "the last dim of ", describe_shape(layout),
         " is not a whole number of blocks of ", type.block_length);
  }
  const int64_t blocks = type.is_block() ? count / type.block_length : count;
  const __int128_t bytes = (__int128_t{blocks} * type.bits + 7) >> 3;
  if (overflow || bytes > kMaxBytes) {
    fail_argument("dims are too large: the size of ", describe_shape(layout), " overflows");
  }
  const int64_t byte_size = empty ? 0 : static_cast<int64_t>(bytes);
  Extent extent{empty ? 0 : count, byte_size, 0, byte_size, true};
  if (!empty && !layout.strides.empty()) apply_strides(layout, extent);
  return extent;
}

void check_has_values(const ElementType& type) {
  if (type.is_string()) {
    fail_argument("dtype string does not suit this call; the library lays out strings itself");
  }
  if (type.is_opaque()) fail_argument("dtype ", type.name, " is only for dataless tensors");
}

std::pair<int64_t, int64_t> measure_unusual(const ElementType& type, Ints dims) {
  check_has_values(type);
  const Extent extent = measure({&type, dims});
  return {extent.count, extent.byte_size};
}

std::string describe_shape(const Layout& layout) { return concat(layout.type->name, layout.dims); }

}  // namespace tb
