// Copying ranges out of an open file.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/memory/storage.h"
#include "core/os/interrupt.h"
#include "core/os/remembered_file.h"

namespace tb {

class FileBytes {
 public:
  // From `on_disk` if there is one, and otherwise from `storage`.
  FileBytes(const Storage& storage, const os::RememberedFile* on_disk) : storage_(storage) {
    if (on_disk) reader_.emplace(*on_disk);
  }

  // The range lies in the file. An interrupt check may end it.
  void read(int64_t offset, std::span<std::byte> out) const {
    if (reader_) return reader_->read(offset, out);
    os::check_interrupt();
    std::copy_n(storage_.data() + offset, out.size(), out.begin());
  }

 private:
  const Storage& storage_;
  std::optional<os::RememberedFile::Reader> reader_;
};

}  // namespace tb
