// Kernels between the types that C++ has.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/kernels/convert/small_float.h"
#include "core/kernels/simd/kernel.h"
#include "core/tensor/element_type.h"

namespace tb {

struct IntegerRange {
  int64_t lowest;
  uint64_t highest;
};

inline IntegerRange integer_range(const ElementType& type) {
  const uint64_t ones = UINT64_MAX >> (64 - type.bits);
  if (type.family != ElementType::Family::kSigned) return {0, ones};
  return {static_cast<int64_t>(~(ones >> 1)), ones >> 1};
}

// Rounds to nearest even into a float, and keeps the low bits into an integer.
template <class From, class To>
void cast(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<From>(from, to, count, [](From value) { return static_cast<To>(value); });
}

template <class From, class To = uint8_t>
void is_nonzero(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<From>(from, to, count,
                   [](From value) { return static_cast<To>(static_cast<int32_t>(value != 0)); });
}

template <class Float>
void add_imaginary_zero(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<Float>(from, to, count, [](Float real) { return std::array<Float, 2>{real, 0}; });
}

// Into the range of the setting's type, which `Integer` can hold. NaN gives 0.
template <class Float, class Integer>
void round_toward_zero(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const IntegerRange range = integer_range(setting.type);
  const auto lowest = static_cast<Float>(range.lowest);
  const auto highest = static_cast<Integer>(range.highest);
  // One more than `highest`: a power of two, so exact in a float, as `highest` may not be.
  const Float limit = 2 * static_cast<Float>((range.highest >> 1) + 1);
  map_values<Float>(from, to, count, [=](Float value) {
    const Float raised = std::max(value, lowest);
    const auto result = static_cast<Integer>(raised < limit ? raised : 0);
    return static_cast<Integer>(result | (highest & -static_cast<Integer>(raised >= limit)));
  });
}

// Into the range of the setting's integer type.
template <class Integer>
void clamp_integer(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const IntegerRange range = integer_range(setting.type);
  const Integer lowest = std::is_signed_v<Integer> ? range.lowest : 0;
  const Integer highest = std::min<uint64_t>(range.highest, std::numeric_limits<Integer>::max());
  map_values<Integer>(from, to, count,
                      [=](Integer value) { return std::clamp(value, lowest, highest); });
}

// Into the finite range of the setting's float type. A NaN keeps its bits.
template <class Float>
void clamp_float(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const FiniteRange range = finite_range(setting.type);
  const auto lowest = static_cast<Float>(range.lowest), highest = static_cast<Float>(range.highest);
  map_values<Float>(from, to, count,
                    [=](Float value) { return std::min(std::max(value, lowest), highest); });
}

// Rounding to odd cuts the value short and sets its last bit if anything was lost. That bit keeps
// it off every tie of a type at least two bits narrower, so a later rounding to such a type gives
// what one rounding of the original would.

template <class Integer>
void round_to_odd_float64(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<Integer>(from, to, count, [](Integer value) {
    constexpr Integer kLost = (1 << 11) - 1;
    const auto nearest = static_cast<double>(value);
    if (std::abs(nearest) < 0x1p53) return nearest;
    return static_cast<double>((value | ((value & kLost) != 0 ? kLost + 1 : 0)) & ~kLost);
  });
}

inline void round_to_odd_float32(const std::byte* from, std::byte* to, size_t count,
                                 const Setting&) {
  map_values<double>(from, to, count, [](double value) -> uint32_t {
    const auto nearest = static_cast<float>(value);
    const double exact = std::abs(value), rounded = std::abs(nearest);
    const uint32_t went_up = rounded > exact, went_down = rounded < exact;
    return (std::bit_cast<uint32_t>(nearest) - went_up) | went_up | went_down;
  });
}

}  // namespace tb
