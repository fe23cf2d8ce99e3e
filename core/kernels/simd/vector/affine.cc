#include "core/kernels/simd/vector/batch.h"

namespace tb::vector::TB_ISA {
namespace {

// The two ways to get the coefficients of a batch, by quarters.

struct Shared {
  Floats scales(size_t quarter) const { return splat(all.scales[at(quarter)]); }
  Floats biases(size_t quarter) const { return splat(all.biases[at(quarter)]); }
  Ints zero_points(size_t quarter) const {
    return splat(static_cast<int32_t>(all.zero_points[at(quarter)]));
  }
  // Only a batch of 64 spans two groups.
  size_t at(size_t quarter) const {
    constexpr size_t kGroup = Coefficients::kGroup;
    return (index + quarter * kFloatLanes / kGroup * kGroup) >> all.shift;
  }

  Coefficients all;
  size_t index;
};

struct Separate {
  Floats scales(size_t quarter) const { return hn::LoadU(kAll<float>, all.scales + at(quarter)); }
  Floats biases(size_t quarter) const { return hn::LoadU(kAll<float>, all.biases + at(quarter)); }
  Ints zero_points(size_t quarter) const {
    const auto* wide = reinterpret_cast<const std::byte*>(all.zero_points + at(quarter));
    return hn::ConcatEven(kAll<int32_t>, load(kAll<int32_t>, wide + kVectorBytes),
                          load(kAll<int32_t>, wide));
  }
  size_t at(size_t quarter) const { return index + quarter * kFloatLanes; }

  Coefficients all;
  size_t index;
};

// Calls `convert` with each Batch and its coefficients.
template <class From, class To, class Convert>
HWY_INLINE void for_each_scaled_batch(const std::byte* from, std::byte* to, size_t count,
                                      const Setting& setting, Convert convert) {
  const Coefficients all = *setting.coefficients;
  const size_t first = setting.first;
  if (all.shift == 0) {
    return for_each_batch<From, To>(from, to, count, setting, [&](auto batch) {
      convert(batch, Separate{all, first + batch.first});
    });
  }
  for_each_batch<From, To>(from, to, count, setting,
                           [&](auto batch) { convert(batch, Shared{all, first + batch.first}); });
}

template <class From>
HWY_FLATTEN void dequantize(const std::byte* from, std::byte* to, size_t count,
                            const Setting& setting) {
  for_each_scaled_batch<From, float>(from, to, count, setting, [](auto batch, auto coefficients) {
    batch.put([&](size_t i) {
      const Ints steps = hn::Sub(batch.widened(i), coefficients.zero_points(i));
      return hn::Mul(hn::ConvertTo(kAll<float>, steps), coefficients.scales(i));
    });
  });
}

// The rounded steps plus the bits of kWholeAnchor: exact up to 2^20, and at least that far out
// beyond. Not for NaN.
Ints round_steps(Floats steps, bool ties_away) {
  steps = hn::Max(steps, splat(-0x1p20F));
  if (ties_away) steps = hn::Trunc(hn::Add(steps, hn::CopySignToAbs(splat(kUnderHalf), steps)));
  return as<int32_t>(hn::Add(steps, splat(kWholeAnchor)));
}

template <class To>
HWY_FLATTEN void quantize(const std::byte* from, std::byte* to, size_t count,
                          const Setting& setting) {
  const Limits limits(setting.type);
  const Vector<To> lowest = splat<To>(limits.lowest), highest = splat<To>(limits.highest);
  const bool ties_away = setting.ties_away;
  for_each_scaled_batch<float, To>(from, to, count, setting, [&](auto batch, auto coefficients) {
    Floats steps[4];
    for (size_t i = 0; i < 4; ++i) steps[i] = hn::Div(batch.whole(i), coefficients.scales(i));
    if (HWY_UNLIKELY(has_nan(batch))) {
      for (Floats& values : steps) values = nan_to_zero(values);
    }
    const auto quarter = [&](size_t i) {
      const Ints offset = hn::Sub(coefficients.zero_points(i), as<int32_t>(splat(kWholeAnchor)));
      return hn::Add(round_steps(steps[i], ties_away), offset);
    };
    batch.put([&](size_t i) { return hn::Clamp(narrow<To>(i, quarter), lowest, highest); });
  });
}

}  // namespace

Kernel* find_dequantizer(const ElementType& type) {
  return for_short_integer(type, []<class From>(From) -> Kernel* { return dequantize<From>; });
}

Kernel* find_quantizer(const ElementType& type) {
  return for_short_integer(type, []<class To>(To) -> Kernel* { return quantize<To>; });
}

HWY_FLATTEN void scale_and_bias(const std::byte* from, std::byte* to, size_t count,
                                const Setting& setting) {
  for_each_scaled_batch<float, float>(from, to, count, setting, [](auto batch, auto coefficients) {
    batch.put([&](size_t i) {
      return hn::Add(hn::Mul(batch.whole(i), coefficients.scales(i)), coefficients.biases(i));
    });
  });
}

}  // namespace tb::vector::TB_ISA
