// Where a tensor's elements lie, with every size checked for overflow.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/memory/storage.h"
#include "core/tensor/element_type.h"
#include "tensorbuf/tensor.h"

namespace tb {

using Ints = std::span<const int64_t>;

// One number for each axis, on the stack. The caller keeps within the capacity, which leaves room
// for one axis too many, so that measure() can be the one to refuse it.
class AxisList {
 public:
  AxisList() = default;
  explicit AxisList(Ints values) {
    // A loop, because the block copy that compilers inline is slow to start.
    for (const int64_t value : values) push_back(value);
  }

  size_t size() const { return size_; }
  int64_t& operator[](size_t axis) { return values_[axis]; }
  int64_t& back() { return values_[size_ - 1]; }
  void push_back(int64_t value) { values_[size_++] = value; }
  operator Ints() const { return {values_.data(), size_}; }

 private:
  std::array<int64_t, TB_MAX_RANK + 1> values_;
  size_t size_ = 0;
};

struct Layout {
  const ElementType* type;
  Ints dims;
  Ints strides = {};  // in elements; empty for row-major
};

struct Extent {
  int64_t count;
  int64_t byte_size;  // if the elements were row-major
  // The bytes that the elements span, counted from the first element: begin <= 0 <= end.
  int64_t begin;
  int64_t end;
  bool contiguous;
};

[[noreturn]] void fail_layout(const ElementType& type, Ints dims);

// Corrects a row-major extent for the layout's strides.
void apply_strides(const Layout& layout, Extent& extent);

// Throws unless the layout can be a tensor's.
inline Extent measure(const Layout& layout) {
  // As in NumPy, the dims beside a 0 must be valid too: they still make up the strides.
  int64_t count = 1;
  bool empty = false;
  bool invalid = layout.dims.size() > TB_MAX_RANK;
  for (const int64_t dim : layout.dims) {
    empty |= dim == 0;
    invalid |= dim < 0;
    invalid |= __builtin_mul_overflow(count, dim == 0 ? 1 : dim, &count);
  }
  const __int128_t bytes = (__int128_t{count} * layout.type->bits + 7) >> 3;
  if (invalid || bytes > kMaxBytes) fail_layout(*layout.type, layout.dims);
  const int64_t byte_size = empty ? 0 : static_cast<int64_t>(bytes);
  // One struct, never copied: a wide load of fields just stored stalls for longer than all this.
  Extent extent{empty ? 0 : count, byte_size, 0, byte_size, true};
  if (!empty && !layout.strides.empty()) apply_strides(layout, extent);
  return extent;
}

// As "float32[2, 3]".
std::string describe_shape(const Layout& layout);

}  // namespace tb
