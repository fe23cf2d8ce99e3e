// The records of a zip archive, with zip64.
//
// Debian's minizip 1.1 cannot do this job: it ignores the zip64 numbers of members past 4 GiB,
// finds no empty archive, and crashes while writing if malloc fails.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/formats/common/file_image.h"
#include "core/formats/common/zip_contents.h"

namespace tb::zip {

enum Method : uint16_t { kStored = 0, kDeflated = 8 };

struct Member {
  std::string_view name;
  uint16_t method = kStored;
  bool is_encrypted = false;
  bool has_utf8_name = true;
  std::string_view unicode_name = {};  // from Info-ZIP's extra field, if that is up to date
  uint32_t crc = 0;
  uint64_t compressed_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
};

// The name as Python's zipfile decodes it: from code page 437, unless the archive says otherwise.
std::string utf8_name(const Member& member);

inline bool is_archive(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

// Reads an archive in place.
class Directory {
 public:
  Directory(std::string_view archive, FileImage* image);

  // Only a minimum: without a zip64 record, the count stops or wraps at 65,535.
  uint64_t claimed_count() const { return claimed_count_; }
  bool has_comment() const { return has_comment_; }
  void for_each_member(const std::function<void(const Member&)>& visit) const;
  // Throws unless the member can be read. With `is_lazy`, its own header is not looked at yet.
  Contents contents_of(const Member& member, bool is_lazy = false) const;

 private:
  std::string_view stored_bytes(const Member& member) const;

  std::string_view archive_;
  const char* file_start_;
  FileImage* image_;
  uint64_t claimed_count_ = 0;
  uint64_t offset_ = 0;
  bool has_comment_ = false;
};

// An archive is each member's header and data, then their entries, then the end. No record has the
// time in it. A header's length does not depend on the sizes, so it can be written again with them,
// and it ends on a multiple of 64.
std::string member_header(const Member& member);
std::string directory_entry(const Member& member);
std::string directory_end(uint64_t count, uint64_t offset, uint64_t size);

}  // namespace tb::zip
