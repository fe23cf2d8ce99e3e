// The shape of every loop that converts values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tb {

struct ElementType;

struct WideAffine {
  double scale, bias;
};

// The numbers of a quantization (scales and zero points), or of a scale and bias in float32 or in
// float64.
struct Coefficients {
  static constexpr int kShared = 63;
  // Neighbours that share numbers come in multiples of this, and a vector kernel starts at one.
  static constexpr size_t kGroup = 32;

  const float* scales = nullptr;
  const float* biases = nullptr;
  const int64_t* zero_points = nullptr;
  // Value i has the numbers at `i >> shift`. It is 0, or large enough for a kGroup.
  int shift = kShared;
  const WideAffine* wide = nullptr;

  Coefficients from(int64_t position, int new_shift) const {
    const auto advanced = [&](auto* numbers) { return numbers ? numbers + position : nullptr; };
    return {advanced(scales), advanced(biases), advanced(zero_points), new_shift, advanced(wide)};
  }
};

// What a kernel knows beyond its values. Most need little of it.
struct Setting {
  // A kernel that serves several types learns its format or range from this.
  const ElementType& type;
  const Coefficients* coefficients = nullptr;
  // Which of the coefficients' values is the kernel's first.
  size_t first = 0;
  bool ties_away = false;
  // Whether a vector kernel writes past the caches. `to` is then a multiple of 16.
  bool stream = false;
  // What a vector kernel may leave a batch of unusual values to.
  void (*portable)(const std::byte* from, std::byte* to, size_t count,
                   const Setting& setting) = nullptr;
};

// Converts `count` adjacent values of any alignment, in the default floating-point environment.
// `from` and `to` are disjoint, or equal if the sizes are. A 4- or 2-bit value takes a whole byte
// here.
using Kernel = void(const std::byte* from, std::byte* to, size_t count, const Setting& setting);

// Floats next to this one are 1 apart, so adding it rounds a small one to a whole number.
constexpr float kWholeAnchor = 0x1.8p23F;
// Adding this with a float's sign, and cutting the sum short, rounds ties away from zero.
constexpr float kUnderHalf = 0x1.fffffep-2F;

// The body of a kernel, in a form that compilers vectorize. `function` gets a value and its index.
template <class From, class Function>
void map_indexed(const std::byte* from, std::byte* to, size_t count, Function function) {
  for (size_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, from + i * sizeof value, sizeof value);
    const auto result = function(value, i);
    std::memcpy(to + i * sizeof result, &result, sizeof result);
  }
}

template <class From, class Function>
void map_values(const std::byte* from, std::byte* to, size_t count, Function function) {
  map_indexed<From>(from, to, count, [=](From value, size_t) { return function(value); });
}

}  // namespace tb
