#include "core/kernels/simd/vector/batch.h"

namespace tb::vector::TB_ISA {

void fold_crc32(const std::byte* bytes, size_t blocks, std::byte* folded) {
  // x^544 and x^480 modulo CRC-32's polynomial, in its reversed bit order. Multiplying the halves
  // of 128 bits by these moves them one block on, and keeps the remainder.
  constexpr uint64_t kFactors[] = {0x1'5444'2BD4, 0x1'C6E4'1596};
  const hn::Full128<uint64_t> pair;
  const auto factors = hn::LoadU(pair, kFactors);
  const auto fold = [&](auto value, const std::byte* next) {
    return hn::Xor(hn::Xor(hn::CLMulLower(value, factors), hn::CLMulUpper(value, factors)),
                   load(pair, next));
  };
  auto a = load(pair, folded), b = load(pair, folded + 16), c = load(pair, folded + 32),
       d = load(pair, folded + 48);
  for (; blocks > 0; --blocks, bytes += 64) {
    a = fold(a, bytes);
    b = fold(b, bytes + 16);
    c = fold(c, bytes + 32);
    d = fold(d, bytes + 48);
  }
  for (const auto value : {a, b, c, d}) {
    store(value, folded);
    folded += 16;
  }
}

}  // namespace tb::vector::TB_ISA
