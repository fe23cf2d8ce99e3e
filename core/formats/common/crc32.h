// The checksum of zip archives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tb::zip {

// Goes on from `crc`, which is 0 at the start.
uint32_t crc32_of(uint32_t crc, std::span<const std::byte> bytes);

}  // namespace tb::zip
