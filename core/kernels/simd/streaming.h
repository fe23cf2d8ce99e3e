// Writing past the caches. That spares a large copy the reading of its target.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tb {

// How many of `count` values to store as usual, so that the rest start a cache line. It is all of
// them if none starts one, or too few would be left.
inline size_t values_before_streaming(const std::byte* to, size_t count, size_t value_bytes) {
  constexpr size_t kLineBytes = 64, kLeastBytes = 256;
  const size_t gap = -reinterpret_cast<uintptr_t>(to) % kLineBytes;
  if (count * value_bytes < gap + kLeastBytes) return count;
  if (gap == 0) return 0;
  return gap % value_bytes == 0 ? gap / value_bytes : count;
}

// Orders what this thread has streamed before its later stores.
inline void end_streaming() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

}  // namespace tb
