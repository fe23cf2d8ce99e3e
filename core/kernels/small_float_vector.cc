#include "core/kernels/small_float.h"
#include "core/kernels/vector.h"

namespace tb::vector {
namespace {

constexpr auto kFloats = kAll<float>;
constexpr auto kWords = kAll<uint32_t>;
constexpr auto kHalves = kAll<uint16_t>;
constexpr hn::Rebind<uint16_t, decltype(kFloats)> kEightHalves;
constexpr hn::Rebind<hwy::float16_t, decltype(kFloats)> kEightFloat16s;

bool has_nan(hn::Vec<decltype(kFloats)> low, hn::Vec<decltype(kFloats)> high) {
  return !hn::AllFalse(kFloats, hn::Or(hn::IsNaN(low), hn::IsNaN(high)));
}

constexpr size_t kGroup = kVectorBytes / 2;

// Runs `convert` on each group of values. The baseline takes the tail, and any group that
// `convert` declines because it holds a NaN, whose bits the hardware would treat differently.
template <size_t kFromSize, size_t kToSize, class Convert>
void by_groups(const std::byte* from, std::byte* to, size_t count, const ElementType& type,
               Kernel& baseline, Convert convert) {
  for (; count >= kGroup; count -= kGroup, from += kGroup * kFromSize, to += kGroup * kToSize) {
    if (HWY_UNLIKELY(!convert(from, to))) baseline(from, to, kGroup, type);
  }
  if (count != 0) baseline(from, to, count, type);
}

// Leaves the bfloat16 in the upper half of each lane. Highway's own demotion truncates.
auto round_to_bfloat16(hn::Vec<decltype(kFloats)> values) {
  const auto bits = hn::BitCast(kWords, values);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  return hn::BitCast(kHalves, hn::Add(hn::Add(bits, hn::Set(kWords, 0x7FFF)), odd));
}

}  // namespace

void decode_float16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<2, 4>(from, to, count, type, tb::decode_float16, [](auto* in, auto* out) {
    const auto low = hn::PromoteTo(kFloats, load(kEightFloat16s, in));
    const auto high = hn::PromoteTo(kFloats, load(kEightFloat16s, in + kVectorBytes / 2));
    if (has_nan(low, high)) return false;
    store(low, out);
    store(high, out + kVectorBytes);
    return true;
  });
}

void encode_float16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<4, 2>(from, to, count, type, tb::encode_float16, [](auto* in, auto* out) {
    const auto low = load(kFloats, in), high = load(kFloats, in + kVectorBytes);
    if (has_nan(low, high)) return false;
    store(hn::DemoteTo(kEightFloat16s, low), out);
    store(hn::DemoteTo(kEightFloat16s, high), out + kVectorBytes / 2);
    return true;
  });
}

void decode_bfloat16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<2, 4>(from, to, count, type, tb::decode_bfloat16, [](auto* in, auto* out) {
    store(hn::ShiftLeft<16>(hn::PromoteTo(kWords, load(kEightHalves, in))), out);
    store(hn::ShiftLeft<16>(hn::PromoteTo(kWords, load(kEightHalves, in + kVectorBytes / 2))),
          out + kVectorBytes);
    return true;
  });
}

void encode_bfloat16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<4, 2>(from, to, count, type, tb::encode_bfloat16, [](auto* in, auto* out) {
    const auto low = load(kFloats, in), high = load(kFloats, in + kVectorBytes);
    if (has_nan(low, high)) return false;
    store(hn::ConcatOdd(kHalves, round_to_bfloat16(high), round_to_bfloat16(low)), out);
    return true;
  });
}

}  // namespace tb::vector
