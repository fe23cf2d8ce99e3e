// Reading a file some time after it was opened, with no descriptor held in between. Other programs
// may overwrite it in place meanwhile. That gives an error, and neither their bytes nor SIGBUS.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/os/file.h"

namespace tb::os {

class RememberedFile {
 public:
  // The whole file's `mapping` outlives this. It keeps the file when the path no longer does.
  RememberedFile(const InputFile& file, std::span<const std::byte> mapping);

  // Throws if the contents have changed since the opening. Call it after reading, too.
  void check_unchanged() const;

  // Holds a descriptor for a series of reads.
  class Reader {
   public:
    explicit Reader(const RememberedFile& file);

    void read(int64_t offset, std::span<std::byte> out) const;

   private:
    const RememberedFile& file_;
    std::optional<InputFile> reopened_;
  };

 private:
  std::string path_;  // absolute
  FileVersion version_;
  std::span<const std::byte> mapping_;
  bool is_small_;
  std::vector<std::byte> start_;  // all of a small file
};

}  // namespace tb::os
