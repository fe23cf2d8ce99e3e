#include "core/kernels/convert/packing.h"

#include <cstdint>

#include "core/kernels/simd/isa.h"

namespace tb {
namespace {

template <int kBits>
void unpack(const std::byte* from, std::byte* to, size_t bytes, const ElementType& type) {
  constexpr int kPerByte = 8 / kBits;
  const uint8_t sign = type.family == ElementType::Family::kSigned ? 1 << (kBits - 1) : 0;
  for (size_t i = 0; i < bytes; ++i) {
    const auto byte = static_cast<uint8_t>(from[i]);
    for (int j = 0; j < kPerByte; ++j) {
      const uint8_t code = byte >> (j * kBits) & ((1 << kBits) - 1);
      to[i * kPerByte + j] = static_cast<std::byte>((code ^ sign) - sign);
    }
  }
}

template <int kBits>
void pack(const std::byte* from, std::byte* to, size_t bytes) {
  constexpr int kPerByte = 8 / kBits;
  constexpr std::byte kMask{(1 << kBits) - 1};
  for (size_t i = 0; i < bytes; ++i) {
    std::byte byte{};
    for (int j = 0; j < kPerByte; ++j) byte |= (from[i * kPerByte + j] & kMask) << (j * kBits);
    to[i] = byte;
  }
}

}  // namespace

void unpack_bytes(const std::byte* from, std::byte* to, size_t bytes, const ElementType& type) {
  if (type.bits == 2) return unpack<2>(from, to, bytes, type);
  const VectorKernels& vector = chosen_kernels();
  const size_t done = vector.unpack_nibbles ? vector.whole_granules(bytes) : 0;
  if (done > 0) vector.unpack_nibbles(from, to, done, {type});
  unpack<4>(from + done, to + 2 * done, bytes - done, type);
}

void pack_bytes(const std::byte* from, std::byte* to, size_t bytes, const ElementType& type) {
  if (type.bits == 2) return pack<2>(from, to, bytes);
  const VectorKernels& vector = chosen_kernels();
  const size_t done = vector.pack_nibbles ? vector.whole_granules(bytes) : 0;
  if (done > 0) vector.pack_nibbles(from, to, done, {type});
  pack<4>(from + 2 * done, to + done, bytes - done);
}

}  // namespace tb
