// Highway, for the files of this folder alone. The build compiles them once for each row of
// instruction_sets.txt, with the row's name as TB_ISA and its target as TB_HIGHWAY_TARGET. They
// suit vectors of 16, 32 or 64 bytes.
//
// Keep all code in the row's namespace, and call no inline function or template that other files
// call too, such as std::min: the linker might keep this row's copy of it for every CPU.
// tests/core/check_vector_symbols.sh looks for such copies.
#pragma once

// Flags such as -march=native must not choose a better target than the row's. Those have lower
// bits.
#define HWY_DISABLED_TARGETS (TB_HIGHWAY_TARGET - 1)

// Its own checks would need libhwy, of which only the headers are used.
#define HWY_IS_DEBUG_BUILD 0
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

#include "core/kernels/simd/kernel.h"

// Without AES, later versions of Highway have another name for NEON.
static_assert(HWY_TARGET == TB_HIGHWAY_TARGET || HWY_ARCH_ARM_A64,
              "the row in instruction_sets.txt lacks a flag that its Highway target needs");

// Highway 1.0 marks its NEON functions with this extension, and GCC inlines them only into
// functions that have it too. No kernel uses its instructions, so the CPU need not have it.
#if HWY_TARGET == HWY_NEON && !defined(__clang__)
#pragma GCC target("+crypto")
#endif

namespace tb::vector::TB_ISA {

namespace hn = hwy::HWY_NAMESPACE;

// A whole vector of `Lane`s: 32 bytes with AVX2, 16 with NEON.
template <class Lane>
constexpr hn::ScalableTag<Lane> kAll;

constexpr size_t kVectorBytes = hn::MaxLanes(kAll<uint8_t>);
constexpr size_t kGranule = Coefficients::kGroup;

// Vectors shuffle cheaply only within each block of this size.
constexpr int64_t kBlockBytes = 16;
// Memory is streamed in whole lines of the cache. A part of one costs several times as much.
constexpr int64_t kLineBytes = 64;

// These go through bytes, because the data may be misaligned even for one lane.

template <class Tag>
HWY_INLINE hn::Vec<Tag> load(Tag tag, const std::byte* from) {
  const hn::Repartition<uint8_t, Tag> bytes;
  return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from)));
}

template <class Vector>
HWY_INLINE void store(Vector vector, std::byte* to) {
  const hn::Repartition<uint8_t, hn::DFromV<Vector>> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<uint8_t*>(to));
}

// Stores a whole vector past the caches, at a multiple of kVectorBytes. Another thread may miss it
// until this one has called hwy::FlushStream().
template <class Vector>
HWY_INLINE void stream(Vector vector, std::byte* to) {
  hn::Stream(hn::BitCast(kAll<uint8_t>, vector), kAll<uint8_t>, reinterpret_cast<uint8_t*>(to));
}

}  // namespace tb::vector::TB_ISA
