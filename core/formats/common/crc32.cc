#include "core/formats/common/crc32.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <cstring>

#include "core/kernels/simd/isa.h"

namespace tb::zip {

// Alone, zlib would take longer over a checkpoint than reading it does.
uint32_t crc32_of(uint32_t crc, std::span<const std::byte> bytes) {
  const auto by_zlib = [&](std::span<const std::byte> part) {
    if (!part.empty()) crc = crc32_z(crc, reinterpret_cast<const Bytef*>(part.data()), part.size());
  };
  std::array<uint64_t, 8> block{};
  const auto fold = bytes.size() >= 2 * sizeof block ? chosen_kernels().fold_crc32 : nullptr;
  if (fold) {
    // A checksum's state acts just as if it were added to the next four bytes.
    std::memcpy(block.data(), bytes.data(), sizeof block);
    block[0] ^= ~crc;
    crc = ~0U;
    const std::span<std::byte> folded = std::as_writable_bytes(std::span(block));
    fold(&bytes[sizeof block], bytes.size() / sizeof block - 1, folded.data());
    by_zlib(folded);
    bytes = bytes.last(bytes.size() % sizeof block);
  }
  by_zlib(bytes);
  return crc;
}

}  // namespace tb::zip
