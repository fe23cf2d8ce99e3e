#include "core/kernels/simd/vector/batch.h"

namespace tb::vector::TB_ISA {

void copy_bytes(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  for_each_batch<uint8_t, uint8_t>(from, to, count, setting, [](auto batch) {
    batch.put([&](size_t i) { return batch.whole(i); });
  });
}

void unpack_nibbles(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const auto sign = splat<uint8_t>(setting.type.family == ElementType::Family::kSigned ? 8 : 0);
  for_each_batch<uint8_t, uint16_t>(from, to, count, setting, [&](auto batch) {
    batch.put([&](size_t i) {
      const hn::Half<hn::ScalableTag<uint8_t>> half;
      const auto pairs =
          hn::PromoteTo(kAll<uint16_t>, load(half, batch.from + i * kVectorBytes / 2));
      const auto codes = hn::And(hn::Or(pairs, hn::ShiftLeft<4>(pairs)), splat<uint16_t>(0x0F0F));
      return hn::Sub(hn::Xor(as<uint8_t>(codes), sign), sign);
    });
  });
}

void pack_nibbles(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  for_each_batch<uint16_t, uint8_t>(from, to, count, setting, [](auto batch) {
    const auto half = [&](size_t i) {
      const auto codes = hn::And(batch.whole(i), splat<uint16_t>(0x0F0F));
      return as<uint8_t>(hn::Or(codes, hn::ShiftRight<4>(codes)));
    };
    batch.put([&](size_t) { return hn::ConcatEven(kAll<uint8_t>, half(1), half(0)); });
  });
}

}  // namespace tb::vector::TB_ISA
