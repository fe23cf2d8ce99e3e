// Reading what a zip archive's member holds, and checking it against the archive's checksum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/formats/common/file_bytes.h"

namespace tb::zip {

// A member that holds a header and then a tensor's elements.
struct Contents {
  int64_t offset;       // in the file
  int64_t stored_size;  // there
  int64_t size;
  int64_t header_size;
  std::optional<uint32_t> crc;
  bool is_deflated;
  // If not, `offset` is that of the member's zip header, which is only read along with the member.
  bool is_located = true;
};

// The same member, located.
Contents located(const FileBytes& file, Contents contents);

// Inflates the start of a stream into `out`, and returns how much of it was filled.
size_t inflate_start(std::string_view stream, std::span<char> out);

// Fills `out`, which may be empty, with what follows the header. Throws unless the whole member has
// its size and its checksum.
void read_checked(const FileBytes& file, const Contents& contents, std::span<std::byte> out);

}  // namespace tb::zip
