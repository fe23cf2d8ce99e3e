// Kernels that use coefficients: quantizing, dequantizing, and a scale and bias.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/kernels/convert/casts.h"

namespace tb {

// Gives `function` each value with its scale and its offset.
template <class From, class Offset, class Function>
void map_affine(const std::byte* from, std::byte* to, size_t count, const Setting& setting,
                const Offset* offsets, Function function) {
  const float* scales = setting.coefficients->scales;
  const int shift = setting.coefficients->shift;
  const size_t first = setting.first;
  if (shift == 0) {
    return map_indexed<From>(from, to, count, [=](From value, size_t i) {
      return function(value, scales[first + i], offsets[first + i]);
    });
  }
  constexpr size_t kToBytes = sizeof(function(From(), 0, 0));
  for (size_t done = 0, end = 0; done < count; done = end) {
    const size_t index = (first + done) >> shift;
    end = std::min(count, ((index + 1) << shift) - first);
    map_values<From>(from + done * sizeof(From), to + done * kToBytes, end - done,
                     [=, scale = scales[index], offset = offsets[index]](From value) {
                       return function(value, scale, offset);
                     });
  }
}

inline void scale_and_bias(const std::byte* from, std::byte* to, size_t count,
                           const Setting& setting) {
  map_affine<float>(from, to, count, setting, setting.coefficients->biases,
                    [](float value, float scale, float bias) { return value * scale + bias; });
}

inline void scale_and_bias_wide(const std::byte* from, std::byte* to, size_t count,
                                const Setting& setting) {
  const WideAffine* numbers = setting.coefficients->wide;
  const int shift = setting.coefficients->shift;
  if (shift == Coefficients::kShared) {
    return map_values<double>(from, to, count, [only = *numbers](double value) {
      return value * only.scale + only.bias;
    });
  }
  map_indexed<double>(from, to, count, [=, first = setting.first](double value, size_t i) {
    const WideAffine& own = numbers[(first + i) >> shift];
    return value * own.scale + own.bias;
  });
}

// The difference is exact, and then rounded once.
template <class Integer>
void dequantize_integer(const std::byte* from, std::byte* to, size_t count,
                        const Setting& setting) {
  const auto real = [](Integer value, float scale, int64_t zero_point) {
    const auto zero = static_cast<Integer>(zero_point);
    if constexpr (sizeof(Integer) <= 2) {
      return static_cast<float>(value - zero) * scale;
    } else if constexpr (sizeof(Integer) == 4) {
      return static_cast<float>(static_cast<double>(value) - static_cast<double>(zero)) * scale;
    } else {
      const uint64_t distance = static_cast<uint64_t>(std::max(value, zero)) -
                                static_cast<uint64_t>(std::min(value, zero));
      return static_cast<float>(distance) * (value < zero ? -scale : scale);
    }
  };
  map_affine<Integer>(from, to, count, setting, setting.coefficients->zero_points, real);
}

// For a type of up to 16 bits, where all that matters is exact in float32.
template <class Unsigned>
void quantize_narrow(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const IntegerRange range = integer_range(setting.type);
  const auto lowest = static_cast<float>(range.lowest), highest = static_cast<float>(range.highest);
  const bool ties_away = setting.ties_away;
  const auto integer = [=](float value, float scale, int64_t zero_point) {
    const auto zero = static_cast<int32_t>(zero_point);
    const float quotient = value / scale;
    const float steps =
        std::min(std::max(std::isnan(quotient) ? 0 : quotient, lowest - static_cast<float>(zero)),
                 highest - static_cast<float>(zero));
    const float rounded =
        ties_away ? steps + std::copysign(kUnderHalf, steps) : steps + kWholeAnchor - kWholeAnchor;
    return static_cast<Unsigned>(static_cast<int32_t>(rounded) + zero);
  };
  map_affine<float>(from, to, count, setting, setting.coefficients->zero_points, integer);
}

template <class Unsigned>
void quantize_wide(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const IntegerRange range = integer_range(setting.type);
  const bool ties_away = setting.ties_away;
  const auto integer = [=](float value, float scale, uint64_t zero) {
    const float quotient = std::isnan(value) ? 0 : value / scale;
    // std::round would be the only call into libm, which dlopen would then have to load.
    const float to_even = std::rint(std::abs(quotient));
    const bool goes_up = ties_away && std::abs(quotient) - to_even == 0.5F;
    const float steps = goes_up ? to_even + 1 : to_even;
    const uint64_t distance = steps < 0x1p64F ? static_cast<uint64_t>(steps) : UINT64_MAX;
    return static_cast<Unsigned>(quotient < 0 ? zero - std::min(distance, zero - range.lowest)
                                              : zero + std::min(distance, range.highest - zero));
  };
  map_affine<float>(from, to, count, setting, setting.coefficients->zero_points, integer);
}

}  // namespace tb
