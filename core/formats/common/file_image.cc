#include "core/formats/common/file_image.h"

#include <algorithm>

#include "core/memory/file_storage.h"

namespace tb {

FileImage::FileImage(const RangeReader& reader)
    : reader_(reader), storage_(map_zeros(reader.size())) {}

void FileImage::fetch_pages(int64_t begin, int64_t end) {
  constexpr int64_t kPageBytes = 4096;
  constexpr int64_t kMostPagesAhead = 256;
  throw_if_a_fetch_failed();
  const int64_t first = begin / kPageBytes, last = (end - 1) / kPageBytes;
  for (int64_t page = first; page <= last; ++page) {
    if (fetched_pages_.contains(page)) continue;
    // A header of unknown length is read in growing pieces, so that it takes few requests.
    if (page != run_end_) run_begin_ = page;
    const int64_t ahead = std::min((page - run_begin_) / 2, kMostPagesAhead);
    const auto next_known = fetched_pages_.lower_bound(page);
    run_end_ = std::min(std::max(last, page + ahead) + 1,
                        next_known == fetched_pages_.end() ? INT64_MAX : *next_known);
    const int64_t offset = page * kPageBytes;
    try {
      reader_.read(offset, storage_->host_bytes().subspan(
                               offset, std::min(run_end_ * kPageBytes, reader_.size()) - offset));
    } catch (const Error& error) {
      failure_ = error;
      throw;
    }
    for (int64_t done = page; done < run_end_; ++done) fetched_pages_.insert(next_known, done);
  }
  known_begin_ = first * kPageBytes;
  known_end_ = (last + 1) * kPageBytes;
}

}  // namespace tb
