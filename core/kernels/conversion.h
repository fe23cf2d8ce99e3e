// Converting adjacent values from any element type to any other.
#pragma once

#include <array>
#include <cstddef>

#include "core/kernels/isa.h"
#include "core/kernels/kernel.h"
#include "core/tensor/element_type.h"

namespace tb {

// The bytes of one value where kernels see it: 4- and 2-bit values are unpacked to one each.
inline int64_t unpacked_bytes(const ElementType& type) { return (type.bits + 7) / 8; }

// A short chain of kernels that meet in float32, float64 or int64. That takes a few kernels for
// each type, where direct loops would take one for each pair.
class Conversion {
 public:
  // Throws if the pair is refused.
  Conversion(const ElementType& to, const ElementType& from, bool saturate, Isa isa);

  // No change.
  Conversion() = default;

  // Whether unpacked values are already right, as from int8 to uint8 or int4.
  bool is_empty() const { return step_count_ == 0; }

  bool uses(Kernel* kernel) const;

  // With the contract of a Kernel. Not for an empty conversion.
  void run(const std::byte* from, std::byte* to, size_t count) const;

 private:
  struct Step {
    Kernel* kernel;
    const ElementType* type;
  };

  void add(Kernel* kernel, const ElementType& type) { steps_[step_count_++] = {kernel, &type}; }

  // Each `from` below is an integer type, float32 or float64.
  void add_to_bool(const ElementType& from);
  void add_to_integer(const ElementType& to, const ElementType& from, bool saturate);
  void add_to_float(const ElementType& to, const ElementType& from, bool saturate, Isa isa);
  void add_exact_enough_for_small_float(const ElementType& from);

  std::array<Step, 4> steps_{};
  int step_count_ = 0;
  // Between complex types, each element is two values.
  size_t values_per_element_ = 1;
  size_t from_bytes_ = 0, to_bytes_ = 0;
};

}  // namespace tb
