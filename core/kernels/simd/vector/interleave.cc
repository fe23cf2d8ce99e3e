#include "core/kernels/simd/vector/functions.h"
#include "core/kernels/simd/vector/lines.h"

namespace tb::vector::TB_ISA {
namespace {

// Moves `size` bytes of each channel. One end is the pixels; at the other, channels are `pitch`
// apart.
using Shuffle = void(std::byte* to, const std::byte* from, int64_t pitch, int64_t size);

// The last vector steps back to overlap the one before.
template <class Move>
HWY_INLINE void for_each_vector(int64_t size, Move move) {
  constexpr int64_t kStep = kVectorBytes;
  for (int64_t i = 0; i < size; i += kStep) move(HWY_MIN(i, size - kStep));
}

template <class Lane, int kChannels>
struct Merge {
  static void run(std::byte* to, const std::byte* from, int64_t pitch, int64_t size) {
    for_each_vector(size, [=](int64_t i) {
      const auto channel = [=](int index) { return load(kAll<Lane>, from + index * pitch + i); };
      auto* pixels = reinterpret_cast<Lane*>(to + i * kChannels);
      if constexpr (kChannels == 2) {
        hn::StoreInterleaved2(channel(0), channel(1), kAll<Lane>, pixels);
      } else if constexpr (kChannels == 3) {
        hn::StoreInterleaved3(channel(0), channel(1), channel(2), kAll<Lane>, pixels);
      } else {
        hn::StoreInterleaved4(channel(0), channel(1), channel(2), channel(3), kAll<Lane>, pixels);
      }
    });
  }
};

template <class Lane, int kChannels>
struct Split {
  static void run(std::byte* to, const std::byte* from, int64_t pitch, int64_t size) {
    for_each_vector(size, [=](int64_t i) {
      const auto* pixels = reinterpret_cast<const Lane*>(from + i * kChannels);
      hn::Vec<hn::ScalableTag<Lane>> channels[kChannels];
      if constexpr (kChannels == 2) {
        hn::LoadInterleaved2(kAll<Lane>, pixels, channels[0], channels[1]);
      } else if constexpr (kChannels == 3) {
        hn::LoadInterleaved3(kAll<Lane>, pixels, channels[0], channels[1], channels[2]);
      } else {
        hn::LoadInterleaved4(kAll<Lane>, pixels, channels[0], channels[1], channels[2],
                             channels[3]);
      }
#pragma GCC unroll 4
      for (int index = 0; index < kChannels; ++index)
        store(channels[index], to + index * pitch + i);
    });
  }
};

template <template <class, int> class Direction>
Shuffle* pick(int64_t element_bytes, int64_t channels) {
  return for_lane(element_bytes, [channels]<class Lane>(Lane) {
    if (channels == 2) return Direction<Lane, 2>::run;
    return channels == 3 ? Direction<Lane, 3>::run : Direction<Lane, 4>::run;
  });
}

// To be streamed, each channel is shuffled into a buffer a chunk at a time. If the target's lines
// do not start with the chunks, a line's worth more is shuffled, and each store is shifted onto a
// line. The two ends get ordinary stores.
constexpr int64_t kChunkBytes = 512, kStagedBytes = kChunkBytes + kLineBytes;
constexpr int64_t kMinStreamedBytes = 4 * kChunkBytes;
constexpr int64_t kMaxChannels = 4;

// Streams a chunk, and asks for the one that will be read two chunks after `read`.
HWY_INLINE void stream_chunk(std::byte* to, const std::byte* staged, const std::byte* read,
                             int64_t read_step) {
  const int64_t shift = bytes_to_line(to);
  for (int64_t i = 0; i < kChunkBytes; i += kLineBytes) {
    prefetch_line(reinterpret_cast<uintptr_t>(read) + 2 * read_step + i);
    stream_line(to + shift + i, staged + shift + i);
  }
}

}  // namespace

void interleave(const Transposition& matrix, bool stream) {
  const auto [to, from, pixel_bytes, pitch, channels, pixels, element_bytes] = matrix;
  Shuffle* const merge = pick<Merge>(element_bytes, channels);
  const int64_t size = pixels * element_bytes;
  int64_t done = 0;
  if (stream && size >= kMinStreamedBytes) {
    alignas(kLineBytes) std::byte staged[kMaxChannels * kStagedBytes];
    const bool is_skewed = offset_in_line(to) != 0;
    if (is_skewed) merge(to, from, pitch, kLineBytes);
    for (; done + kStagedBytes <= size; done += kChunkBytes) {
      merge(staged, from + done, pitch, is_skewed ? kStagedBytes : kChunkBytes);
      for (int64_t i = 0; i < channels; ++i) {
        stream_chunk(to + done * channels + i * kChunkBytes, staged + i * kChunkBytes,
                     from + i * pitch + done, kChunkBytes);
      }
    }
    hwy::FlushStream();
  }
  merge(to + done * channels, from + done, pitch, size - done);
}

void deinterleave(const Transposition& matrix, bool stream) {
  const auto [to, from, pitch, pixel_bytes, pixels, channels, element_bytes] = matrix;
  Shuffle* const split = pick<Split>(element_bytes, channels);
  const int64_t size = pixels * element_bytes;
  int64_t done = 0;
  if (stream && size >= kMinStreamedBytes) {
    alignas(kLineBytes) std::byte staged[kMaxChannels * kStagedBytes];
    const bool is_skewed = offset_in_line(to) != 0 || pitch % kLineBytes != 0;
    if (is_skewed) split(to, from, pitch, kLineBytes);
    for (; done + kStagedBytes <= size; done += kChunkBytes) {
      split(staged, from + done * channels, kStagedBytes, is_skewed ? kStagedBytes : kChunkBytes);
      for (int64_t i = 0; i < channels; ++i) {
        stream_chunk(to + i * pitch + done, staged + i * kStagedBytes,
                     from + done * channels + i * kChunkBytes, channels * kChunkBytes);
      }
    }
    hwy::FlushStream();
  }
  split(to + done, from + done * channels, pitch, size - done);
}

}  // namespace tb::vector::TB_ISA
