// Lets a format's reader parse a RangeReader's file as it does a mapped one. The image is as large
// as the file, but takes memory only for the pages that are fetched; the rest read as zeros. It
// serves one thread, while the file is being opened.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>

#include "core/base/error.h"
#include "core/formats/common/range_reader.h"
#include "core/memory/storage.h"

namespace tb {

class FileImage {
 public:
  explicit FileImage(const RangeReader& reader);

  const RangeReader& reader() const { return reader_; }
  const Storage& storage() const { return *storage_; }

  // `bytes` are in the image.
  void fetch(std::string_view bytes) {
    const int64_t begin = bytes.data() - reinterpret_cast<const char*>(storage_->data());
    const int64_t end = begin + std::ssize(bytes);
    if (!bytes.empty() && (begin < known_begin_ || end > known_end_)) fetch_pages(begin, end);
  }

  // A format may have taken a failed fetch for one tensor's fault, and gone on.
  void throw_if_a_fetch_failed() const {
    if (failure_) throw Error(*failure_);
  }

 private:
  void fetch_pages(int64_t begin, int64_t end);

  const RangeReader& reader_;
  Ref<Storage> storage_;
  std::set<int64_t> fetched_pages_;
  // The pages of the last call, in bytes.
  int64_t known_begin_ = 0, known_end_ = 0;
  // The pages that the last reads in a row have covered.
  int64_t run_begin_ = 0, run_end_ = 0;
  std::optional<Error> failure_;
};

// Null stands for bytes that are all there.
inline std::string_view fetched(FileImage* image, std::string_view bytes) {
  if (image) [[unlikely]]
    image->fetch(bytes);
  return bytes;
}

}  // namespace tb
