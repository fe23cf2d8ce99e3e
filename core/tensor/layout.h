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

// Throws unless the layout can be a tensor's.
Extent measure(const Layout& layout);

// measure() for a row-major layout, inline for everyday sizes.
inline Extent measure_row_major(const ElementType& type, Ints dims) {
  constexpr int64_t kFitsAnyType = kMaxBytes / 128;
  int64_t count = 1;
  bool is_everyday = dims.size() <= TB_MAX_RANK && !type.is_block();
  for (const int64_t dim : dims) {
    if (dim <= 0 || __builtin_mul_overflow(count, dim, &count)) [[unlikely]] {
      is_everyday = false;
      break;
    }
  }
  int64_t byte_size = 0;
  if (is_everyday && count <= kFitsAnyType) [[likely]] {
    byte_size = (count * type.bits + 7) >> 3;
  } else {
    // Field by field: copying the struct would put the other branch's result in memory too.
    const Extent checked = measure({&type, dims});
    count = checked.count;
    byte_size = checked.byte_size;
  }
  return {count, byte_size, 0, byte_size, true};
}

// As "float32[2, 3]".
std::string describe_shape(const Layout& layout);

}  // namespace tb
