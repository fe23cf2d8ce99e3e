#include "core/kernels/convert/small_float.h"

#include <bit>
#include <cstdint>
#include <limits>

#include "core/tensor/element_type.h"

namespace tb {
namespace {

// float32's layout. Magnitudes are signed because SSE2 has only signed comparisons.
constexpr int kMantissaBits = 23;
constexpr int kBias = 127;
constexpr uint32_t kSign = 0x8000'0000;
constexpr int32_t kInfinity = 0x7F80'0000;
constexpr int32_t kQuietNan = 0x7FC0'0000;

constexpr int32_t magnitude_of(uint32_t bits) { return static_cast<int32_t>(bits & ~kSign); }

constexpr int32_t power_of_two(int exponent) { return (exponent + kBias) << kMantissaBits; }

// `?:` would become a branch around float arithmetic, and the loop would not be vectorized.
constexpr int32_t select(bool condition, int32_t if_true, int32_t if_false) {
  const int32_t mask = -static_cast<int32_t>(condition);
  return (if_true & mask) | (if_false & ~mask);
}

constexpr uint32_t shift_to_nearest_even(uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

// The code for a float32 magnitude that is not NaN.
constexpr int32_t round_to(const FloatFormat& format, int32_t magnitude) {
  const int dropped = kMantissaBits - format.mantissa_bits;
  const auto normal =
      static_cast<int32_t>(shift_to_nearest_even(magnitude - power_of_two(-format.bias), dropped));
  // Floats next to `anchor` are one subnormal apart, so adding it does the rounding.
  const int32_t anchor = power_of_two(1 - format.bias + dropped);
  const float sum = std::bit_cast<float>(magnitude) + std::bit_cast<float>(anchor);
  const int32_t subnormal = std::bit_cast<int32_t>(sum) - anchor;
  const int32_t code = select(magnitude < power_of_two(1 - format.bias), subnormal, normal);
  return select(code > format.largest, format.overflow, code);
}

// The float32 bits for a code in [0, largest].
constexpr int32_t widen(const FloatFormat& format, int32_t code) {
  const int32_t normal =
      (code << (kMantissaBits - format.mantissa_bits)) + power_of_two(-format.bias);
  const auto step = std::bit_cast<float>(power_of_two(1 - format.bias - format.mantissa_bits));
  const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(code) * step);
  return select(code < (1 << format.mantissa_bits), subnormal, normal);
}

// The fnuz formats spend the code of -0 on their only NaN.
constexpr bool has_negative_zero(const FloatFormat& format) {
  return format.overflow != format.sign;
}

constexpr FloatFormat kFloat16{10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7E00};
constexpr int kFloat16Dropped = kMantissaBits - kFloat16.mantissa_bits;
constexpr int32_t kFloat16Mantissa = 0x3FF;

constexpr float from_bfloat16(uint32_t code) { return std::bit_cast<float>(code << 16); }

constexpr FiniteRange symmetric(double highest) { return {-highest, highest}; }

constexpr FiniteRange range_of(const FloatFormat& format) {
  return symmetric(std::bit_cast<float>(widen(format, format.largest)));
}

constexpr SmallFloat minifloat(int32_t id, FloatFormat format) {
  SmallFloat result{id, decode_minifloat, encode_minifloat, range_of(format), format};
  for (int32_t code = 0; code < 2 * format.sign; ++code) {
    const int32_t magnitude = code & ~format.sign;
    int32_t bits = kQuietNan;
    if (magnitude <= format.largest) {
      if (code != format.sign || has_negative_zero(format)) bits = widen(format, magnitude);
    } else if (magnitude != format.nan && magnitude == format.overflow) {
      bits = kInfinity;
    }
    result.as_bfloat16[code] = (bits | (code == magnitude ? 0 : kSign)) >> 16;
  }
  return result;
}

constexpr int32_t kE8m0Nan = 0xFF;
constexpr int32_t kE8m0Smallest = power_of_two(-126) / 2;  // A subnormal in float32.

void encode_e8m0(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<int32_t>(from, to, count, [](int32_t bits) -> uint8_t {
    if (bits <= 0 || bits >= kInfinity) return kE8m0Nan;
    if (bits < kE8m0Smallest + kE8m0Smallest / 2) return 0;
    // Ties go up: the only significant bit is always 1, so neither neighbour is even.
    return (bits + (1 << (kMantissaBits - 1))) >> kMantissaBits;
  });
}

// It has no sign, zero or mantissa.
constexpr SmallFloat e8m0() {
  const FiniteRange range{std::bit_cast<float>(kE8m0Smallest),
                          std::bit_cast<float>(power_of_two(kE8m0Nan - 1 - kBias))};
  SmallFloat result{TB_FLOAT8_E8M0FNU, decode_minifloat, encode_e8m0, range};
  result.as_bfloat16[0] = kE8m0Smallest >> 16;
  for (int32_t code = 1; code < kE8m0Nan; ++code) {
    result.as_bfloat16[code] = power_of_two(code - kBias) >> 16;
  }
  result.as_bfloat16[kE8m0Nan] = kQuietNan >> 16;
  return result;
}

constexpr SmallFloat kSmallFloats[] = {
    {TB_FLOAT16, decode_float16, encode_float16, range_of(kFloat16)},
    {TB_BFLOAT16, decode_bfloat16, encode_bfloat16,
     symmetric(from_bfloat16((kInfinity >> 16) - 1))},
    minifloat(TB_FLOAT8_E4M3FN, {3, 7, 0x80, 0x7E, 0x7F, 0x7F}),
    minifloat(TB_FLOAT8_E5M2, {2, 15, 0x80, 0x7B, 0x7C, 0x7E}),
    minifloat(TB_FLOAT8_E4M3FNUZ, {3, 8, 0x80, 0x7F, 0x80, 0x80}),
    minifloat(TB_FLOAT8_E4M3B11FNUZ, {3, 11, 0x80, 0x7F, 0x80, 0x80}),
    minifloat(TB_FLOAT8_E5M2FNUZ, {2, 16, 0x80, 0x7F, 0x80, 0x80}),
    minifloat(TB_FLOAT8_E4M3, {3, 7, 0x80, 0x77, 0x78, 0x7C}),
    minifloat(TB_FLOAT8_E3M4, {4, 3, 0x80, 0x6F, 0x70, 0x78}),
    // No code is left for NaN. As in ml_dtypes, it becomes the zero of the other sign.
    minifloat(TB_FLOAT4_E2M1FN, {1, 1, 0x8, 0x7, 0x7, 0x8}),
    e8m0(),
};

}  // namespace

void decode_float16(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<uint16_t>(from, to, count, [](uint16_t code) -> uint32_t {
    const int32_t magnitude = code & ~kFloat16.sign;
    const int32_t special = kInfinity | (magnitude << kFloat16Dropped);
    return select(magnitude > kFloat16.largest, special, widen(kFloat16, magnitude)) |
           ((uint32_t{code} << 16) & kSign);
  });
}

void encode_float16(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<uint32_t>(from, to, count, [](uint32_t bits) -> uint16_t {
    const int32_t magnitude = magnitude_of(bits);
    // As in NumPy, a NaN keeps the top of its payload, so float16 survives a trip through float32.
    const int32_t payload = (magnitude >> kFloat16Dropped) & kFloat16Mantissa;
    const int32_t nan = kFloat16.overflow | payload | (payload == 0);
    return select(magnitude > kInfinity, nan, round_to(kFloat16, magnitude)) |
           ((bits & kSign) >> 16);
  });
}

void decode_bfloat16(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<uint16_t>(from, to, count, [](uint16_t code) { return uint32_t{code} << 16; });
}

void encode_bfloat16(const std::byte* from, std::byte* to, size_t count, const Setting&) {
  map_values<uint32_t>(from, to, count, [](uint32_t bits) -> uint16_t {
    const uint32_t number = magnitude_of(bits) > kInfinity ? (bits & kSign) | kQuietNan : bits;
    return shift_to_nearest_even(number, 16);
  });
}

void decode_minifloat(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const uint16_t* table = small_float(setting.type).as_bfloat16.data();
  map_values<uint8_t>(from, to, count, [=](uint8_t code) { return uint32_t{table[code]} << 16; });
}

void encode_minifloat(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const FloatFormat format = small_float(setting.type).format;
  const int32_t sign_of_zero = has_negative_zero(format) ? format.sign : 0;
  map_values<uint32_t>(from, to, count, [=](uint32_t bits) -> uint8_t {
    const int32_t magnitude = magnitude_of(bits);
    const int32_t code = select(magnitude > kInfinity, format.nan, round_to(format, magnitude));
    const int32_t sign = select((code & ~format.sign) == 0, sign_of_zero, format.sign);
    return code ^ select(bits & kSign, sign, 0);
  });
}

const SmallFloat& small_float(const ElementType& type) {
  for (const SmallFloat& row : kSmallFloats) {
    if (row.id == type.id) return row;
  }
  fail(TB_CODE_UNIMPLEMENTED, "cannot convert ", type.name, "; tensorbuf only holds its bits");
}

FiniteRange finite_range(const ElementType& type) {
  if (type.bits < 32) return small_float(type).range;
  return symmetric(type.bits == 32 ? std::numeric_limits<float>::max()
                                   : std::numeric_limits<double>::max());
}

}  // namespace tb
