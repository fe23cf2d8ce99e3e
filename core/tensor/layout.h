// Where a tensor's elements lie, with every size checked for overflow.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>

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

// The element count and the byte size, out of line so that everyday sizes keep their registers.
[[gnu::cold]] std::pair<int64_t, int64_t> measure_unusual(const ElementType& type, Ints dims);

// Throws for a type whose tensors are more than an array of bits.
void check_has_values(const ElementType& type);

// That check, and measure() for a row-major layout, inline for everyday sizes.
inline Extent measure_row_major(const ElementType& type, Ints dims) {
  constexpr int64_t kFitsAnyType = kMaxBytes / 128;
  int64_t count = 1;
  for (const int64_t dim : dims) {
    if (dim <= 0 || __builtin_mul_overflow(count, dim, &count)) [[unlikely]] {
      count = INT64_MAX;
      break;
    }
  }
  int64_t byte_size = 0;
  if (count <= kFitsAnyType && dims.size() <= TB_MAX_RANK && type.is_plain()) {
    byte_size = (count * type.bits + 7) >> 3;
  } else {
    std::tie(count, byte_size) = measure_unusual(type, dims);
  }
  return {count, byte_size, 0, byte_size, true};
}

inline bool overlap(std::span<const std::byte> first, std::span<const std::byte> second) {
  const auto one = reinterpret_cast<uintptr_t>(first.data());
  const auto other = reinterpret_cast<uintptr_t>(second.data());
  return one < other + second.size() && other < one + first.size();
}

// A negative axis counts from the end. One that is out of range stays so.
inline int32_t from_start(int32_t axis, size_t rank) {
  const auto count = static_cast<int32_t>(rank);
  return axis < 0 && axis >= -count ? axis + count : axis;
}

// As "float32[2, 3]".
std::string describe_shape(const Layout& layout);

}  // namespace tb
