// The vector code that swaps the rows and columns of a matrix. See isa.h for when to call it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tb::vector {

// `from` has `rows` rows of `columns` adjacent elements, and `to` has `columns` rows of `rows`. A
// pitch is the bytes from one row to the next. Elements have 1, 2, 4 or 8 bytes, and any alignment.
struct Transposition {
  std::byte* to;
  const std::byte* from;
  int64_t to_pitch, from_pitch;
  int64_t rows, columns;
  int64_t element_bytes;
};

// With `stream`, each of these may write past the caches, and then ends with a fence.

// The rows of both ends have at least kMinRowBytes.
inline constexpr int64_t kMinRowBytes = 16;
void transpose(const Transposition& matrix, bool stream);

// For 2, 3 or 4 channels of at least kMinChannelBytes each, with no gap between the pixels. The
// channels are the source's rows for the first, and its columns for the second.
inline constexpr int64_t kMinChannelBytes = 32;
void interleave(const Transposition& matrix, bool stream);
void deinterleave(const Transposition& matrix, bool stream);

}  // namespace tb::vector
