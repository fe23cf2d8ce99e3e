// Where a writer's bytes go: to a file that replaces a path, or to memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/os/replacement_file.h"
#include "tensorbuf/buffer.h"

namespace tb {

class Output {
 public:
  // See os::ReplacementFile for `model`.
  explicit Output(const std::optional<std::string>& path, const std::string& model = {});

  // By the commit, every byte up to the furthest must have been written.
  void write_at(int64_t offset, std::span<const std::byte> bytes);
  void write_at(int64_t offset, std::string_view text) {
    write_at(offset, std::as_bytes(std::span(text)));
  }

  // Drops the bytes from `size` on, which is no further than they go.
  void truncate(int64_t size);

  // Gives the bytes if they are in memory, and an empty buffer otherwise.
  TB_Buffer commit();

 private:
  std::optional<os::ReplacementFile> file_;
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace tb
