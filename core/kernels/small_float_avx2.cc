// Call no shared inline function or template here: the linker might keep this file's AVX2 copy of
// it for everyone.
#include <hwy/highway.h>

#include <cstdint>

#include "core/kernels/small_float.h"

static_assert(HWY_TARGET == HWY_AVX2, "this file needs the compiler flags that the build gives it");

namespace tb::avx2 {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::Full256<float> kFloats;
constexpr hn::Full256<uint32_t> kWords;
constexpr hn::Full256<uint16_t> kHalves;
constexpr hn::Full128<uint16_t> kEightHalves;
constexpr hn::Full128<hwy::float16_t> kEightFloat16s;

// Through bytes, because the data may be misaligned even for one lane.
template <class Tag>
hn::Vec<Tag> load(Tag tag, const std::byte* from) {
  const hn::Repartition<uint8_t, Tag> bytes;
  return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from)));
}

template <class Vector>
void store(Vector vector, std::byte* to) {
  const hn::Repartition<uint8_t, hn::DFromV<Vector>> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<uint8_t*>(to));
}

bool has_nan(hn::Vec256<float> low, hn::Vec256<float> high) {
  return !hn::AllFalse(kFloats, hn::Or(hn::IsNaN(low), hn::IsNaN(high)));
}

constexpr size_t kGroup = 16;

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
hn::Vec256<uint16_t> round_to_bfloat16(hn::Vec256<float> values) {
  const auto bits = hn::BitCast(kWords, values);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  return hn::BitCast(kHalves, hn::Add(hn::Add(bits, hn::Set(kWords, 0x7FFF)), odd));
}

}  // namespace

void decode_float16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<2, 4>(from, to, count, type, tb::decode_float16, [](auto* in, auto* out) {
    const auto low = hn::PromoteTo(kFloats, load(kEightFloat16s, in));
    const auto high = hn::PromoteTo(kFloats, load(kEightFloat16s, in + 16));
    if (has_nan(low, high)) return false;
    store(low, out);
    store(high, out + 32);
    return true;
  });
}

void encode_float16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<4, 2>(from, to, count, type, tb::encode_float16, [](auto* in, auto* out) {
    const auto low = load(kFloats, in), high = load(kFloats, in + 32);
    if (has_nan(low, high)) return false;
    store(hn::DemoteTo(kEightFloat16s, low), out);
    store(hn::DemoteTo(kEightFloat16s, high), out + 16);
    return true;
  });
}

void decode_bfloat16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<2, 4>(from, to, count, type, tb::decode_bfloat16, [](auto* in, auto* out) {
    store(hn::ShiftLeft<16>(hn::PromoteTo(kWords, load(kEightHalves, in))), out);
    store(hn::ShiftLeft<16>(hn::PromoteTo(kWords, load(kEightHalves, in + 16))), out + 32);
    return true;
  });
}

void encode_bfloat16(const std::byte* from, std::byte* to, size_t count, const ElementType& type) {
  by_groups<4, 2>(from, to, count, type, tb::encode_bfloat16, [](auto* in, auto* out) {
    const auto low = load(kFloats, in), high = load(kFloats, in + 32);
    if (has_nan(low, high)) return false;
    store(hn::ConcatOdd(kHalves, round_to_bfloat16(high), round_to_bfloat16(low)), out);
    return true;
  });
}

}  // namespace tb::avx2
