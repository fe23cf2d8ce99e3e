// The parts that vector kernels are made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/kernels/simd/vector/functions.h"
#include "core/tensor/element_type.h"

namespace tb::vector::TB_ISA {

template <class Lane>
using Vector = hn::Vec<hn::ScalableTag<Lane>>;
using Floats = Vector<float>;
using Ints = Vector<int32_t>;

// As many `Lane`s as a vector has floats.
template <class Lane>
constexpr hn::Rebind<Lane, hn::ScalableTag<float>> kPerFloat;
constexpr size_t kFloatLanes = kVectorBytes / sizeof(float);

template <class Lane>
HWY_INLINE Vector<Lane> splat(Lane value) {
  return hn::Set(kAll<Lane>, value);
}

template <class Lane, class From>
HWY_INLINE Vector<Lane> as(From vector) {
  return hn::BitCast(kAll<Lane>, vector);
}

// As stream(), but at any multiple of 16 bytes, which is all that malloc promises.
template <class Tag>
HWY_INLINE void stream_blocks(Tag tag, hn::Vec<Tag> bytes, std::byte* to) {
  constexpr int64_t kBytes = hn::MaxLanes(Tag());
  if constexpr (kBytes == kBlockBytes) {
    hn::Stream(bytes, tag, reinterpret_cast<uint8_t*>(to));
  } else {
    const hn::Half<Tag> half;
    stream_blocks(half, hn::LowerHalf(half, bytes), to);
    stream_blocks(half, hn::UpperHalf(half, bytes), to + kBytes / 2);
  }
}

// The values that are converted at a time: as many as a vector has bytes. They are four
// quarters, each as many as a vector has floats.
template <class From, class To>
struct Batch {
  const std::byte* from;
  std::byte* to;
  size_t first;
  bool streams;

  template <class Lane = From>
  HWY_INLINE Vector<Lane> whole(size_t index) const {
    return load(kAll<Lane>, from + index * kVectorBytes);
  }

  // For an integer of up to 32 bits.
  HWY_INLINE Ints widened(size_t quarter) const {
    const auto values = load(kPerFloat<From>, from + quarter * kFloatLanes * sizeof(From));
    if constexpr (sizeof(From) == 4) {
      return as<int32_t>(values);
    } else {
      return hn::PromoteTo(kAll<int32_t>, values);
    }
  }

  // Writes the whole target: vector `index` of it is `make(index)`.
  template <class Make>
  HWY_INLINE void put(Make make) const {
    decltype(make(0)) vectors[sizeof(To)];
#pragma GCC unroll 8
    for (size_t index = 0; index < sizeof(To); ++index) vectors[index] = make(index);
    if (streams) {
      for (size_t i = 0; i < sizeof(To); ++i) {
        stream_blocks(kAll<uint8_t>, as<uint8_t>(vectors[i]), to + i * kVectorBytes);
      }
    } else {
      for (size_t i = 0; i < sizeof(To); ++i) store(vectors[i], to + i * kVectorBytes);
    }
  }
};

// Calls `convert` with each Batch, in any order.
template <class From, class To, class Convert>
HWY_INLINE void for_each_batch(const std::byte* from, std::byte* to, size_t count,
                               const Setting& setting, Convert convert) {
  constexpr size_t kPrefetchBytes = 1024;
  // Memory gives one thread more from several places at once, so a long run that reads more than
  // it writes goes in parts, by turns.
  constexpr size_t kLongRun = 1 << 15, kParts = 4, kTurn = 64;
  if constexpr (kVectorBytes > kGranule) {
    if (count % kVectorBytes != 0) {
      count -= kGranule;
      Setting rest = setting;
      rest.first += count;
      setting.portable(from + count * sizeof(From), to + count * sizeof(To), kGranule, rest);
    }
  }
  const bool streams = setting.stream;
  const bool in_parts = sizeof(From) > sizeof(To) && streams && count >= kLongRun;
  const size_t turn = in_parts ? kTurn : count;
  const size_t part = in_parts ? (count / kParts + kTurn - 1) / kTurn * kTurn : count;
  for (size_t offset = 0; offset < part; offset += turn) {
    for (size_t start = offset; start < count; start += part) {
      const size_t end = HWY_MIN(start + turn, count);
      for (size_t first = start; first < end; first += kVectorBytes) {
        const std::byte* in = from + first * sizeof(From);
        for (size_t line = 0; line < kVectorBytes * sizeof(From); line += kLineBytes) {
          const uintptr_t ahead = reinterpret_cast<uintptr_t>(in) + kPrefetchBytes + line;
          hwy::Prefetch(reinterpret_cast<const std::byte*>(ahead));
        }
        convert(Batch<From, To>{in, to + first * sizeof(To), first, streams});
      }
    }
  }
}

// The same, but a batch that `is_unusual` goes to the portable kernel.
template <class From, class To, class IsUnusual, class Convert>
HWY_INLINE void for_each_usual_batch(const std::byte* from, std::byte* to, size_t count,
                                     const Setting& setting, IsUnusual is_unusual,
                                     Convert convert) {
  for_each_batch<From, To>(from, to, count, setting, [&](Batch<From, To> batch) {
    if (HWY_UNLIKELY(is_unusual(batch)))
      return setting.portable(batch.from, batch.to, kVectorBytes, setting);
    convert(batch);
  });
}

// Highway 1.0 demotes one vector at a time, which on x86 takes several times the shuffles.

// Saturates two vectors to 16-bit integers.
template <class Lane>
HWY_INLINE Vector<Lane> narrow_two(Ints low, Ints high) {
#if HWY_TARGET == HWY_AVX2
  const __m256i packed = std::is_signed_v<Lane> ? _mm256_packs_epi32(low.raw, high.raw)
                                                : _mm256_packus_epi32(low.raw, high.raw);
  return {_mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0))};
#elif HWY_TARGET == HWY_AVX3
  const __m512i packed = std::is_signed_v<Lane> ? _mm512_packs_epi32(low.raw, high.raw)
                                                : _mm512_packus_epi32(low.raw, high.raw);
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed)};
#else
  return hn::Combine(kAll<Lane>, hn::DemoteTo(kPerFloat<Lane>, high),
                     hn::DemoteTo(kPerFloat<Lane>, low));
#endif
}

// Saturates `quarter(0)` to `quarter(3)` to int16, shifts them right, and saturates them to bytes.
template <class Lane, class Quarter>
HWY_INLINE Vector<Lane> narrow_four(Quarter quarter, int shift = 0) {
#if HWY_TARGET == HWY_AVX2
  const auto half = [&](size_t i) {
    return _mm256_srai_epi16(_mm256_packs_epi32(quarter(i).raw, quarter(i + 1).raw), shift);
  };
  const __m256i packed = std::is_signed_v<Lane> ? _mm256_packs_epi16(half(0), half(2))
                                                : _mm256_packus_epi16(half(0), half(2));
  return {_mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#elif HWY_TARGET == HWY_AVX3
  const auto half = [&](size_t i) {
    return _mm512_srai_epi16(_mm512_packs_epi32(quarter(i).raw, quarter(i + 1).raw), shift);
  };
  const __m512i packed = std::is_signed_v<Lane> ? _mm512_packs_epi16(half(0), half(2))
                                                : _mm512_packus_epi16(half(0), half(2));
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return {_mm512_permutexvar_epi32(order, packed)};
#else
  const auto half = [&](size_t i) {
    return hn::DemoteTo(hn::Half<hn::ScalableTag<Lane>>(),
                        hn::ShiftRightSame(narrow_two<int16_t>(quarter(i), quarter(i + 1)), shift));
  };
  return hn::Combine(kAll<Lane>, half(2), half(0));
#endif
}

// Vector `index` of the 8-, 16- or 32-bit integers that `quarter(0)` to `quarter(3)` saturate to.
template <class Lane, class Quarter>
HWY_INLINE Vector<Lane> narrow(size_t index, Quarter quarter) {
  if constexpr (sizeof(Lane) == 4) {
    return quarter(index);
  } else if constexpr (sizeof(Lane) == 2) {
    return narrow_two<Lane>(quarter(2 * index), quarter(2 * index + 1));
  } else {
    return narrow_four<Lane>(quarter);
  }
}

template <class To>
HWY_INLINE bool has_nan(Batch<float, To> batch) {
  const auto pair = [&](size_t i) {
#if HWY_TARGET == HWY_AVX2
    return hn::Mask256<float>{
        _mm256_cmp_ps(batch.whole(i).raw, batch.whole(i + 1).raw, _CMP_UNORD_Q)};
#else
    return hn::Or(hn::IsNaN(batch.whole(i)), hn::IsNaN(batch.whole(i + 1)));
#endif
  };
  return !hn::AllFalse(kAll<float>, hn::Or(pair(0), pair(2)));
}

HWY_INLINE Floats nan_to_zero(Floats values) {
  return hn::IfThenElseZero(hn::Eq(values, values), values);
}

// The range of an integer type of up to 32 bits.
struct Limits {
  explicit Limits(const ElementType& type)
      : lowest(type.family == ElementType::Family::kSigned ? -(int64_t{1} << (type.bits - 1)) : 0),
        highest(lowest + (int64_t{1} << type.bits) - 1) {}

  int64_t lowest, highest;
};

// Calls `pick` with a value of the C++ type that holds `type`, if that is an integer of up to 16
// bits.
template <class Pick>
Kernel* for_short_integer(const ElementType& type, Pick pick) {
  if (type.bits > 16) return nullptr;
  if (type.family == ElementType::Family::kSigned) {
    return type.bits == 16 ? pick(int16_t{}) : pick(int8_t{});
  }
  return type.bits == 16 ? pick(uint16_t{}) : pick(uint8_t{});
}

}  // namespace tb::vector::TB_ISA
