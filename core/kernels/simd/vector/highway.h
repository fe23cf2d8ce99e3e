// Highway, for the *_vector.cc files alone. The build compiles each of them for the one vector
// instruction set of its architecture: AVX2 on x86-64, NEON on aarch64.
//
// Call no inline function or template there that other files call too, such as std::min: the
// linker might keep the AVX2 copy of it for everyone.
#pragma once

// Flags such as -march=native must not choose wider vectors than the kernels are tested with.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_AVX2 - 1)
#else
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

static_assert(HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64,
              "this file needs the compiler flags that the build gives it");

// Highway 1.0 marks its NEON functions with this extension, and GCC inlines them only into
// functions that have it too. No kernel uses its instructions, so the CPU need not have it.
#if HWY_TARGET == HWY_NEON && !defined(__clang__)
#pragma GCC target("+crypto")
#endif

namespace tb::vector {

namespace hn = hwy::HWY_NAMESPACE;

// A whole vector of `Lane`s: 32 bytes with AVX2, 16 with NEON.
template <class Lane>
constexpr hn::ScalableTag<Lane> kAll;

constexpr size_t kVectorBytes = hn::MaxLanes(kAll<uint8_t>);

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

}  // namespace tb::vector
