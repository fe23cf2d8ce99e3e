#include "core/formats/common/streamed_tensor.h"

#include <algorithm>

namespace tb {

StreamedTensor::StreamedTensor(const TensorFile& file, size_t index)
    : file_(file), stored_(file.stored(index)) {
  // A large range goes through the mapping, and so does one that would be read again for each view
  // of it.
  constexpr int64_t kMaxReadBytes = int64_t{8} << 20, kMaxRereadBytes = int64_t{64} << 10;
  stored_.alignment = 0;
  stored_.verifies = true;
  if (stored_.on_disk && !stored_.needs_decoding()) {
    if (stored_.range_size() > (stored_.keeps_copy ? kMaxRereadBytes : kMaxReadBytes)) {
      on_disk_ = stored_.on_disk;
      check_unchanged();
      with_context([&] { return file.context(index); }, [&] { stored_.locate_member(); });
      stored_.on_disk = nullptr;
    }
    stored_.keeps_copy = false;
  }
  tensor_ = file.tensor(index, stored_);
  if (stored_.needs_copy() || !tensor_->data()) return;
  mapped_ = {tensor_->data(), static_cast<size_t>(measure(tensor_->layout()).end)};
}

void StreamedTensor::check_unchanged() const {
  if (on_disk_) with_context([&] { return file_.label(); }, [&] { on_disk_->check_unchanged(); });
}

void StreamedTensor::passed(int64_t elements) {
  constexpr int64_t kStepBytes = int64_t{4} << 20;
  check_unchanged();
  if (!tensor_->is_contiguous() || elements == 0) return;
  const auto done =
      static_cast<int64_t>(__int128_t{std::ssize(mapped_)} * elements / tensor_->count());
  if (done - forgotten_ < kStepBytes) return;
  stored_.file->done_with(mapped_.subspan(forgotten_, done - forgotten_));
  forgotten_ = done;
}

void GrowthCheck::add(const StoredTensor& stored) {
  total_ += size_of(stored);
  // Views may share one member.
  if (stored.member && stored.member->is_deflated && inflated_.insert(stored.state).second)
    in_file_ += stored.member->size;
}

int64_t GrowthCheck::total() const {
  constexpr int64_t kMaxGrowth = 100;
  constexpr int64_t kFreeBytes = int64_t{64} << 20;
  const auto total = static_cast<int64_t>(std::min<__int128_t>(total_, INT64_MAX));
  if (total_ <= std::min<__int128_t>(kFreeBytes + kMaxGrowth * in_file_, kMaxBytes)) return total;
  fail(TB_CODE_RESOURCE_EXHAUSTED, file_.label(), " has ", file_.byte_size(),
       " bytes, but its tensors take ", total, " once they are dense and apart, over the limit of ",
       kMaxGrowth, " times that and 64 MiB; take those that you need one by one");
}

}  // namespace tb
