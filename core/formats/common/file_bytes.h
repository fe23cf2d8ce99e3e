// Copying ranges out of an open file.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/formats/common/range_reader.h"
#include "core/memory/storage.h"
#include "core/os/interrupt.h"
#include "core/os/remembered_file.h"

namespace tb {

class FileBytes {
 public:
  // From `on_disk` or `reader` if there is one, and otherwise from `storage`.
  FileBytes(const Storage& storage, const os::RememberedFile* on_disk, const RangeReader* reader)
      : storage_(storage), reader_(reader) {
    if (on_disk) disk_.emplace(*on_disk);
  }

  // Null unless the bytes are in memory.
  const std::byte* data() const { return disk_ || reader_ ? nullptr : storage_.data(); }
  // Whether each read may be a request over a network.
  bool is_far() const { return reader_ != nullptr; }
  int64_t size() const { return reader_ ? reader_->size() : storage_.size(); }
  const Storage& storage() const { return storage_; }

  // The range lies in the file. An interrupt check may end it.
  void read(int64_t offset, std::span<std::byte> out) const {
    if (disk_) return disk_->read(offset, out);
    if (reader_) return reader_->read(offset, out);
    os::check_interrupt();
    std::copy_n(storage_.data() + offset, out.size(), out.begin());
  }

 private:
  const Storage& storage_;
  const RangeReader* reader_;
  std::optional<os::RememberedFile::Reader> disk_;
};

}  // namespace tb
