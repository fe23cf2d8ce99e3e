// The shape of every loop that converts values.
#pragma once

#include <cstddef>
#include <cstring>

namespace tb {

struct ElementType;

// Converts `count` adjacent values of any alignment, in the default floating-point environment.
// `from` and `to` are disjoint, or equal if the sizes are. A kernel that serves several types
// learns its format or range from `type`. A 4- or 2-bit value takes a whole byte here.
using Kernel = void(const std::byte* from, std::byte* to, size_t count, const ElementType& type);

// The body of a kernel, in a form that compilers vectorize.
template <class From, class Function>
void map_values(const std::byte* from, std::byte* to, size_t count, Function function) {
  for (size_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, from + i * sizeof value, sizeof value);
    const auto result = function(value);
    std::memcpy(to + i * sizeof result, &result, sizeof result);
  }
}

}  // namespace tb
