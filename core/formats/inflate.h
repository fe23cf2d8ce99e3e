// Inflating a zip archive's members.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tb {

// A raw deflate stream that holds a header and then the elements.
struct Deflated {
  int64_t compressed_size;
  int64_t inflated_size;
  int64_t header_size;
  uint32_t crc;
};

// Inflates the start of a stream into `out`, and returns how much of it was filled.
size_t inflate_start(std::string_view stream, std::span<char> out);

// Fills `out` with the elements, and checks the whole stream's size and checksum.
void inflate_elements(const std::byte* stream, const Deflated& deflated, std::span<std::byte> out);

}  // namespace tb
