// Reducing a copy between two layouts to few, long loops in a good order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/tensor/element_type.h"
#include "tensorbuf/tensor.h"

namespace tb {

// One end of a copy. Positions and strides count elements, so they suit packed types too.
struct Operand {
  const ElementType* type;
  std::byte* data;
  const int64_t* strides;
  // The position of element [0, 0, ...].
  int64_t start = 0;
};

class Plan {
 public:
  static constexpr int64_t kUnpinned = -1;

  struct Axis {
    int64_t size, to_stride, from_stride;
    // Which of `dims` this is, if it is pinned.
    int64_t dim;
  };

  struct End {
    const ElementType* type;
    std::byte* data;
    int64_t start;
  };

  // No dim may be 0. Those whose bit is set in `pinned` are neither merged nor reversed, so that an
  // index along the plan's axis is one along the dim.
  Plan(std::span<const int64_t> dims, const Operand& to, const Operand& from, uint64_t pinned = 0);

  const End& to() const { return to_; }
  const End& from() const { return from_; }

  // Innermost first, and at least two.
  std::span<const Axis> axes() const { return {axes_.data(), rank_}; }

  // Whether elements of the target may share an address. The axes then stay in row-major order,
  // which must be followed so that the last element wins.
  bool is_ordered() const { return is_ordered_; }

  // Whether the target runs along axis 0 and the source along axis 1.
  bool is_transposed() const { return is_transposed_; }

  // Whether such a plan's planes have adjacent elements at both ends, and enough of them.
  bool transposes_by_vectors() const;

  // Whether each element of the target has exactly the bytes of its source, and of no other.
  bool is_in_place() const;

  // False only if the two ends share no byte.
  bool may_overlap() const;

 private:
  void load_axes(std::span<const int64_t> dims, const Operand& to, const Operand& from,
                 uint64_t pinned);
  void follow_target();
  bool target_may_repeat() const;
  void merge_axes();
  void pair_fastest_axes();

  End to_, from_;
  size_t rank_;
  bool is_ordered_, is_transposed_ = false;
  std::array<Axis, TB_MAX_RANK> axes_;
};

}  // namespace tb
