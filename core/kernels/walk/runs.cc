#include "core/kernels/walk/runs.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "core/kernels/walk/tiling.h"

namespace tb {
namespace {

template <int64_t kValue>
using Fixed = std::integral_constant<int64_t, kValue>;

template <class Use>
void with_fixed_bytes(int64_t bytes, Use use) {
  if (bytes == 1) return use(Fixed<1>());
  if (bytes == 2) return use(Fixed<2>());
  if (bytes == 4) return use(Fixed<4>());
  return bytes == 8 ? use(Fixed<8>()) : use(Fixed<16>());
}

// The steps count bytes. Where they are fixed, the compiler uses vectors.
template <int64_t kBytes>
void step_through(std::byte* to, auto to_step, const std::byte* __restrict from, auto from_step,
                  int64_t length) {
  if constexpr (std::is_class_v<decltype(to_step)> && std::is_class_v<decltype(from_step)>) {
    for (int64_t i = 0; i < length; ++i)
      std::memcpy(to + i * to_step, from + i * from_step, kBytes);
  } else {
    constexpr int64_t kAtOnce = 4;
    for (; length >= kAtOnce;
         length -= kAtOnce, to += kAtOnce * to_step, from += kAtOnce * from_step) {
      for (int64_t i = 0; i < kAtOnce; ++i)
        std::memcpy(to + i * to_step, from + i * from_step, kBytes);
    }
    for (int64_t i = 0; i < length; ++i)
      std::memcpy(to + i * to_step, from + i * from_step, kBytes);
  }
}

template <int64_t kBytes>
void fill(std::byte* to, const std::byte* value, int64_t length) {
  constexpr int64_t kBlock = 16, kAtOnce = 4;
  const int64_t size = length * kBytes;
  if (kBytes == 1) return void(std::memset(to, static_cast<int>(*value), size));
  // Made in registers: a load would have to wait for several small stores.
  uint64_t low = 0, high = 0;
  std::memcpy(&low, value, std::min<int64_t>(kBytes, 8));
  for (int64_t filled = kBytes; filled < 8; filled *= 2) low |= low << 8 * filled;
  if constexpr (kBytes == kBlock) std::memcpy(&high, value + 8, 8);
  using Block [[gnu::vector_size(kBlock)]] = uint64_t;
  const Block block{low, kBytes == kBlock ? high : low};
  int64_t done = 0;
  for (; done + kAtOnce * kBlock <= size; done += kAtOnce * kBlock) {
    for (int64_t i = 0; i < kAtOnce; ++i) std::memcpy(to + done + i * kBlock, &block, kBlock);
  }
  for (; done + kBlock <= size; done += kBlock) std::memcpy(to + done, &block, kBlock);
  for (; done < size; done += kBytes) std::memcpy(to + done, &block, kBytes);
}

// Without SSSE3 a vector's bytes cannot be reversed, but a word's can.
void reverse_bytes(std::byte* to, const std::byte* from, int64_t length) {
  for (uint64_t word = 0; length >= 8; length -= 8, to += 8, from -= 8) {
    std::memcpy(&word, from - 7, 8);
    word = __builtin_bswap64(word);
    std::memcpy(to, &word, 8);
  }
  for (int64_t i = 0; i < length; ++i) to[i] = from[-i];
}

template <int64_t kBytes>
[[gnu::noinline]] void move_strided(std::byte* to, int64_t to_stride, const std::byte* from,
                                    int64_t from_stride, int64_t length) {
  constexpr Fixed<kBytes> kAdjacent;
  if (to_stride != 1) {
    if (from_stride == 1)
      return step_through<kBytes>(to, to_stride * kBytes, from, kAdjacent, length);
    return step_through<kBytes>(to, to_stride * kBytes, from, from_stride * kBytes, length);
  }
  if (from_stride == 0) return fill<kBytes>(to, from, length);
  if (from_stride == 1) return void(std::memcpy(to, from, length * kBytes));
  if (from_stride == -1 && kBytes == 1) return reverse_bytes(to, from, length);
  if constexpr (kBytes <= 8) {
    if (from_stride == -1)
      return step_through<kBytes>(to, kAdjacent, from, Fixed<-kBytes>(), length);
    if (from_stride == 2)
      return step_through<kBytes>(to, kAdjacent, from, Fixed<2 * kBytes>(), length);
  }
  step_through<kBytes>(to, kAdjacent, from, from_stride * kBytes, length);
}

// The ends are values, since any store of bytes might change what a reference leads to.
template <int64_t kBytes>
void move_single_elements(Runs to, Runs from, int64_t count) {
  if (to.is_dense) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to.data + i * kBytes, from.data + from.offsets[i] * kBytes, kBytes);
    return;
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to.data + to.offsets[i] * kBytes, from.data + from.offsets[i] * kBytes, kBytes);
}

// A run has from one to two times `kPart` bytes, and so is two moves that may overlap.
template <int64_t kPart>
void move_in_two_parts(Runs to, Runs from, int64_t count, int64_t size, int64_t bytes) {
  for (int64_t i = 0; i < count; ++i) {
    std::byte* out = to.data + to.offsets[i] * bytes;
    const std::byte* in = from.data + from.offsets[i] * bytes;
    std::memcpy(out, in, kPart);
    std::memcpy(out + size - kPart, in + size - kPart, kPart);
  }
}

void move_adjacent_runs(Runs to, Runs from, int64_t count, int64_t size, int64_t bytes) {
  if (size <= 4) return move_in_two_parts<2>(to, from, count, size, bytes);
  if (size <= 8) return move_in_two_parts<4>(to, from, count, size, bytes);
  if (size <= 16) return move_in_two_parts<8>(to, from, count, size, bytes);
  if (size <= 32) return move_in_two_parts<16>(to, from, count, size, bytes);
  if (size <= 64) return move_in_two_parts<32>(to, from, count, size, bytes);
  if (size <= 128) return move_in_two_parts<64>(to, from, count, size, bytes);
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to.data + to.offsets[i] * bytes, from.data + from.offsets[i] * bytes, size);
}

void move_runs(Runs to, Runs from, int64_t count, int64_t length, int64_t bytes) {
  if (length > 1 && to.stride == 1 && from.stride == 1)
    return move_adjacent_runs(to, from, count, length * bytes, bytes);
  with_fixed_bytes(bytes, [=]<int64_t kBytes>(Fixed<kBytes>) {
    if (length == 1) return move_single_elements<kBytes>(to, from, count);
    for (int64_t i = 0; i < count; ++i) {
      move_strided<kBytes>(to.data + to.offsets[i] * kBytes, to.stride,
                           from.data + from.offsets[i] * kBytes, from.stride, length);
    }
  });
}

}  // namespace

void cast_run(StridedCast* cast, std::byte* to, int64_t to_stride, int64_t to_bytes,
              const std::byte* from, int64_t from_step, int64_t length) {
  if (from_step != 0) return cast(to, to_stride * to_bytes, from, from_step, length);
  std::byte value[16];
  cast(value, 0, from, 0, 1);
  move_run(to, to_stride, value, 0, length, to_bytes);
}

void move_run(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
              int64_t length, int64_t element_bytes) {
  with_fixed_bytes(element_bytes, [=]<int64_t kBytes>(Fixed<kBytes>) {
    move_strided<kBytes>(to, to_stride, from, from_stride, length);
  });
}

RunCopier::RunCopier(const Recipe& recipe, const ElementType& to, const ElementType& from,
                     int64_t length)
    : recipe_(recipe),
      to_bytes_(to.bytes()),
      from_bytes_(from.bytes()),
      length_(length),
      capacity_(
          std::min(kMaxRuns, Tiling::kBufferBytes / (length * std::max(to_bytes_, from_bytes_)))) {
  for (int64_t i = 0, offset = 0; i < capacity_; ++i, offset += length) dense_offsets_[i] = offset;
}

void RunCopier::copy(const Runs& to, const Runs& from, int64_t count) const {
  if (recipe_.conversion.is_empty()) return move_runs(to, from, count, length_, to_bytes_);
  constexpr int64_t kShortestLoop = 4, kShortestVectorLoop = 32;
  StridedCast* const cast =
      length_ >= kShortestLoop ? recipe_.conversion.strided_cast(to.stride, from.stride) : nullptr;
  const bool is_adjacent = length_ >= kShortestVectorLoop && to.stride == 1 && from.stride == 1;
  if (cast || (is_adjacent && recipe_.conversion.is_simple_cast())) {
    for (int64_t i = 0; i < count; ++i) {
      std::byte* out = to.data + to.offsets[i] * to_bytes_;
      const std::byte* in = from.data + from.offsets[i] * from_bytes_;
      if (cast) {
        cast_run(cast, out, to.stride, to_bytes_, in, from.stride * from_bytes_, length_);
      } else {
        recipe_.conversion.run_simple_cast(in, out, length_);
      }
    }
    return;
  }
  alignas(64) std::byte gathered[Tiling::kBufferBytes], converted[Tiling::kBufferBytes];
  if (!from.is_dense) move_runs(dense(gathered), from, count, length_, from_bytes_);
  recipe_.conversion.run(from.is_dense ? from.data : gathered, to.is_dense ? to.data : converted,
                         count * length_, recipe_.coefficients);
  if (!to.is_dense) move_runs(to, dense(converted), count, length_, to_bytes_);
}

}  // namespace tb
