#include "core/kernels/convert/small_float.h"
#include "core/kernels/simd/vector/batch.h"

namespace tb::vector::TB_ISA {
namespace {

constexpr int kMantissaBits = 23, kBias = 127;  // float32's
constexpr int32_t kInfinity = 0x7F80'0000;
constexpr int kFloat16MantissaBits = 10, kFloat16Bias = 15;

constexpr int32_t power_of_two(int exponent) { return (exponent + kBias) << kMantissaBits; }

template <class Lane>
bool any_above(Vector<Lane> values, Lane limit) {
  return !hn::AllFalse(kAll<Lane>, hn::Gt(values, splat(limit)));
}

// Each format treats NaN in its own way, and real data has few.
constexpr auto kHasNan = [](auto batch) { return has_nan(batch); };

template <class Halves>
Floats from_float16(Halves codes) {
  return hn::PromoteTo(kAll<float>, hn::BitCast(kPerFloat<hwy::float16_t>, codes));
}

HWY_FLATTEN void decode_float16(const std::byte* from, std::byte* to, size_t count,
                                const Setting& setting) {
  const auto is_unusual = [](auto batch) {
    const auto mask = splat<int16_t>(0x7FFF);
    return any_above<int16_t>(hn::Max(hn::And(batch.whole(0), mask), hn::And(batch.whole(1), mask)),
                              0x7C00);
  };
  for_each_usual_batch<int16_t, float>(from, to, count, setting, is_unusual, [](auto batch) {
    batch.put([&](size_t i) {
      return from_float16(load(kPerFloat<uint16_t>, batch.from + i * kVectorBytes / 2));
    });
  });
}

HWY_FLATTEN void encode_float16(const std::byte* from, std::byte* to, size_t count,
                                const Setting& setting) {
  for_each_usual_batch<float, uint16_t>(from, to, count, setting, kHasNan, [](auto batch) {
    const auto quarter = [&](size_t i) {
      return hn::BitCast(kPerFloat<uint16_t>,
                         hn::DemoteTo(kPerFloat<hwy::float16_t>, batch.whole(i)));
    };
    batch.put(
        [&](size_t i) { return hn::Combine(kAll<uint16_t>, quarter(2 * i + 1), quarter(2 * i)); });
  });
}

HWY_FLATTEN void decode_bfloat16(const std::byte* from, std::byte* to, size_t count,
                                 const Setting& setting) {
  for_each_batch<uint16_t, float>(from, to, count, setting, [](auto batch) {
    batch.put([&](size_t i) { return hn::ShiftLeft<16>(batch.widened(i)); });
  });
}

// A code's bits, put where a float16 has them, are its value but for a power of two.
HWY_FLATTEN void decode_float8(const std::byte* from, std::byte* to, size_t count,
                               const Setting& setting) {
  const FloatFormat format = small_float(setting.type).format;
  const int shift = kFloat16MantissaBits - format.mantissa_bits;
  const auto kept = splat(static_cast<int16_t>(0x8000 | 0x7F << shift));
  const Floats factor = as<float>(splat(power_of_two(kFloat16Bias - format.bias)));
  // Infinity is unusual too, as are the top values of e5m2fnuz, which a float16 would take for it.
  const auto largest = static_cast<int8_t>(HWY_MIN(format.largest, 0x7BFF >> shift));
  const auto nan = splat(static_cast<int8_t>(format.overflow));
  const auto is_unusual = [&](auto batch) {
    const auto codes = batch.whole(0);
    const auto is_large = hn::Gt(hn::And(codes, splat<int8_t>(0x7F)), splat(largest));
    return !hn::AllFalse(kAll<int8_t>, hn::Or(is_large, hn::Eq(codes, nan)));
  };
  for_each_usual_batch<int8_t, float>(from, to, count, setting, is_unusual, [&](auto batch) {
    const auto half = [&](size_t i) {
      const auto codes =
          load(hn::Half<hn::ScalableTag<int8_t>>(), batch.from + i * kVectorBytes / 2);
      return hn::And(hn::ShiftLeftSame(hn::PromoteTo(kAll<int16_t>, codes), shift), kept);
    };
    const Vector<int16_t> halves[] = {half(0), half(1)};
    batch.put([&](size_t i) {
      const auto codes = i % 2 == 0 ? hn::LowerHalf(kPerFloat<int16_t>, halves[i / 2])
                                    : hn::UpperHalf(kPerFloat<int16_t>, halves[i / 2]);
      return hn::Mul(from_float16(codes), factor);
    });
  });
}

// The upper half of each lane, plus its lower half shifted left. Both are signed.
Ints add_halves(Ints pairs, int shift) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_madd_epi16(pairs.raw, splat(1 << 16 | 1 << shift).raw)};
#else
  const Ints lower = hn::ShiftRightSame(hn::ShiftLeft<16>(pairs), 16 - shift);
  return hn::Add(hn::ShiftRight<16>(pairs), lower);
#endif
}

// Each magnitude is added to an anchor, next to which floats are one step of the format apart.
// That does the rounding, and leaves the exponent in the sum's upper half and the number of steps
// in its lower half.
HWY_FLATTEN void encode_minifloat(const std::byte* from, std::byte* to, size_t count,
                                  const Setting& setting) {
  const FloatFormat format = small_float(setting.type).format;
  const int dropped = kMantissaBits - format.mantissa_bits, spare = dropped - 16;
  const Ints smallest_normal = splat(power_of_two(1 - format.bias));
  // The anchor's own lower half cancels the exponent that it has for a subnormal.
  const int32_t least_exponent = (kBias + 1 - format.bias + dropped) << format.mantissa_bits;
  const Floats to_anchor = as<float>(splat(power_of_two(dropped) | (-least_exponent & 0xFFFF)));
  const auto overflow = splat<uint8_t>(format.overflow), sign = splat<uint8_t>(format.sign);
  const bool has_negative_zero = format.overflow != format.sign;
  for_each_usual_batch<float, uint8_t>(from, to, count, setting, kHasNan, [&](auto batch) {
    const auto quarter = [&](size_t i) {
      const Floats magnitude = hn::Abs(batch.whole(i));
      const Ints power =
          hn::Max(hn::And(as<int32_t>(magnitude), splat(kInfinity)), smallest_normal);
      const Floats sum = hn::MulAdd(as<float>(power), to_anchor, magnitude);
      return add_halves(as<int32_t>(sum), spare);
    };
    const auto codes = hn::Min(narrow_four<uint8_t>(quarter, spare), overflow);
    const auto bits = narrow_four<int8_t>([&](size_t i) { return as<int32_t>(batch.whole(i)); });
    auto signs = hn::And(as<uint8_t>(hn::BroadcastSignBit(bits)), sign);
    if (!has_negative_zero) signs = hn::IfThenZeroElse(hn::Eq(codes, splat<uint8_t>(0)), signs);
    batch.put([&](size_t) { return hn::Or(codes, signs); });
  });
}

}  // namespace

// Highway's own demotion truncates.
HWY_FLATTEN void encode_bfloat16(const std::byte* from, std::byte* to, size_t count,
                                 const Setting& setting) {
  for_each_usual_batch<float, int16_t>(from, to, count, setting, kHasNan, [](auto batch) {
    const auto quarter = [&](size_t i) {
      const Ints bits = as<int32_t>(batch.whole(i));
      const Ints odd = hn::And(hn::ShiftRight<16>(bits), splat(1));
      return hn::ShiftRight<16>(hn::Add(hn::Add(bits, splat(0x7FFF)), odd));
    };
    batch.put([&](size_t i) { return narrow<int16_t>(i, quarter); });
  });
}

// These go by the portable kernels, so a type that has its own is never taken for another.

Kernel* find_decoder(const SmallFloat& type) {
  if (type.decode == tb::decode_float16) return decode_float16;
  if (type.decode == tb::decode_bfloat16) return decode_bfloat16;
  const bool fits_float16 = type.format.sign == 0x80 && type.format.mantissa_bits >= 2;
  return type.encode == tb::encode_minifloat && fits_float16 ? decode_float8 : nullptr;
}

Kernel* find_encoder(const SmallFloat& type) {
  if (type.encode == tb::encode_float16) return encode_float16;
  if (type.encode == tb::encode_bfloat16) return encode_bfloat16;
  return type.encode == tb::encode_minifloat ? encode_minifloat : nullptr;
}

}  // namespace tb::vector::TB_ISA
