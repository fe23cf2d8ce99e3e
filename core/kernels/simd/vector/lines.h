// What the vector code for transposing and for interleaving shares.
#pragma once

#include <cstring>

#include "core/kernels/simd/vector/highway.h"

namespace tb::vector::TB_ISA {

// Calls `use` with a value of the unsigned type that has this many bytes.
template <class Use>
HWY_INLINE auto for_lane(int64_t bytes, Use use) {
  if (bytes == 1) return use(uint8_t{});
  if (bytes == 2) return use(uint16_t{});
  return bytes == 4 ? use(uint32_t{}) : use(uint64_t{});
}

HWY_INLINE int64_t offset_in_line(const std::byte* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % kLineBytes);
}

HWY_INLINE int64_t bytes_to_line(const std::byte* address) {
  return -offset_in_line(address) & (kLineBytes - 1);
}

// Into the second-level cache. The address may lie outside any object.
HWY_INLINE void prefetch_line(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

// `to` starts a line.
HWY_INLINE void stream_line(std::byte* to, const std::byte* from) {
  for (size_t i = 0; i < kLineBytes; i += kVectorBytes) {
    stream(load(kAll<uint8_t>, from + i), to + i);
  }
}

}  // namespace tb::vector::TB_ISA
