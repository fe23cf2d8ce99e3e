// Reading and mapping regular files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "core/os/descriptor.h"

namespace tb::os {

// A range of a file in memory. The pages around it are mapped too, but not shown.
class Mapping {
 public:
  Mapping() = default;
  Mapping(std::span<std::byte> pages, size_t skip, bool is_protected = false)
      : pages_(pages), skip_(skip), is_protected_(is_protected) {}
  Mapping(Mapping&& other) noexcept
      : Mapping(std::exchange(other.pages_, {}), other.skip_, other.is_protected_) {}
  ~Mapping();

  std::span<std::byte> bytes() const { return pages_.subspan(skip_); }
  // Whether a write to the pages would end the process.
  bool is_protected() const { return is_protected_; }

 private:
  std::span<std::byte> pages_;
  size_t skip_ = 0;
  bool is_protected_ = false;
};

// Which file it is, and what tells a change to its contents.
struct FileVersion {
  uint64_t device = 0, inode = 0;
  int64_t size = 0, modified_ns = 0;

  bool is_same_file(const FileVersion& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileVersion&) const = default;
};

// Nothing if the path leads to no file that this process can see.
std::optional<FileVersion> version_at(const std::string& path);

// The time that a file would get if it were changed now.
int64_t file_clock_ns() noexcept;

// False if these bytes of a file's mapping are known to be past its end, where a touch is SIGBUS.
bool can_touch(std::span<const std::byte> bytes) noexcept;

// The whole pages around these bytes.
std::span<std::byte> pages_around(std::span<const std::byte> bytes);

// Writable pages of no file, which take no memory until they are touched.
Mapping map_zeros(size_t size);

// Lets go of the pages around these bytes of a file's mapping. Writes to them may be lost.
void forget_pages(std::span<const std::byte> bytes) noexcept;

// Makes the pages around these bytes of a private mapping writable, or throws.
void allow_private_writes(std::span<std::byte> bytes);

class InputFile {
 public:
  // Refuses anything but a regular file, without blocking on it.
  explicit InputFile(std::string path);
  // The same, but a folder gives nothing. Asking first would walk the path twice.
  static std::optional<InputFile> unless_folder(std::string path);

  const std::string& path() const { return path_; }
  int64_t size() const { return version_.size; }
  const FileVersion& version() const { return version_; }

  // The range must lie in the file. Writes never reach the file. Pages that need not be `writable`
  // are so all the same, since a runtime that gets them may ignore their being read-only, unless
  // the system would have to set aside more memory for that than it may.
  Mapping map(int64_t offset, int64_t size, bool writable) const;

  // Fills `out`. An interrupt check may end it.
  void read(int64_t offset, std::span<std::byte> out) const;

 private:
  InputFile() = default;
  bool open_unless_folder();
  // The count, 0 at the file's end, or -1 with last_error() set.
  int64_t read_some(int64_t offset, std::span<std::byte> out) const noexcept;

  std::string path_;
  Descriptor descriptor_;
  FileVersion version_;
};

}  // namespace tb::os
