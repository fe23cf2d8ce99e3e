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

// The process's RLIMIT_FSIZE. Past it the kernel does not only refuse a write: it sends SIGXFSZ.
uint64_t file_size_limit();

// A range of a file in memory. The pages around it are mapped too, but not shown.
class Mapping {
 public:
  Mapping() = default;
  Mapping(std::span<std::byte> pages, size_t skip) : pages_(pages), skip_(skip) {}
  Mapping(Mapping&& other) noexcept : pages_(std::exchange(other.pages_, {})), skip_(other.skip_) {}
  ~Mapping();

  std::span<std::byte> bytes() const { return pages_.subspan(skip_); }

 private:
  std::span<std::byte> pages_;
  size_t skip_ = 0;
};

class InputFile {
 public:
  // Refuses anything but a regular file, without blocking on it.
  explicit InputFile(std::string path);
  // The same, but a folder gives nothing. Asking first would walk the path twice.
  static std::optional<InputFile> unless_folder(std::string path);

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }

  // The range must lie in the file. Writes never reach the file.
  Mapping map(int64_t offset, int64_t size, bool writable) const;

  // Fills `out` from the start of the file.
  void read(std::span<std::byte> out) const;

 private:
  InputFile() = default;
  bool open_unless_folder(std::string path);

  std::string path_;
  Descriptor descriptor_;
  int64_t size_ = 0;
};

}  // namespace tb::os
