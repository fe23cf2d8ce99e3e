#include "core/os/remembered_file.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/os/folder.h"
#include "core/os/interrupt.h"

namespace tb::os {
namespace {

// The system reads about this much along with the header.
constexpr int64_t kSmallFileBytes = 65536;
constexpr int64_t kStartBytes = 512;

[[noreturn]] void fail_changed() {
  fail(TB_CODE_DATA_LOSS, "the file was changed after it was opened; open it again");
}

// Files take their times from a clock that ticks every few milliseconds, so a change in the same
// tick as the last one would not show.
void await_next_tick(int64_t modified_ns) {
  constexpr int64_t kNapNs = 500'000;
  while (file_clock_ns() == modified_ns) ChangeCounter().wait(0, Deadline(kNapNs));
}

void copy_mapped(std::span<const std::byte> from, std::span<std::byte> out) {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  for (size_t done = 0; done < out.size(); done += kPieceBytes) {
    check_interrupt();
    const auto piece = from.subspan(done, std::min(kPieceBytes, out.size() - done));
    if (!can_touch(piece)) fail_changed();
    std::ranges::copy(piece, &out[done]);
  }
}

}  // namespace

RememberedFile::RememberedFile(const InputFile& file, std::span<const std::byte> mapping)
    : version_(file.version()),
      mapping_(mapping),
      is_small_(file.size() <= kSmallFileBytes),
      start_(is_small_ ? file.size() : kStartBytes) {
  file.read(0, start_);
  if (is_small_) return;
  path_ = real_path(file.path());
  await_next_tick(version_.modified_ns);
}

void RememberedFile::check_unchanged() const {
  if (is_small_) return;
  const std::optional<FileVersion> now = version_at(path_);
  if (now && now->is_same_file(version_)) {
    if (*now != version_) fail_changed();
    return;
  }
  // It has been renamed or removed, so only its header can tell.
  std::array<std::byte, kStartBytes> start{};
  copy_mapped(mapping_, start);
  if (!std::ranges::equal(start, start_)) fail_changed();
}

RememberedFile::Reader::Reader(const RememberedFile& file) : file_(file) {
  if (file.is_small_) return;
  const std::optional<FileVersion> now = version_at(file.path_);
  if (!now || !now->is_same_file(file.version_)) return;
  try {
    if (!reopened_.emplace(file.path_).version().is_same_file(file.version_)) reopened_.reset();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the mapping needs no rights
  }
}

void RememberedFile::Reader::read(int64_t offset, std::span<std::byte> out) const {
  if (reopened_) return reopened_->read(offset, out);
  if (!file_.is_small_) return copy_mapped(file_.mapping_.subspan(offset), out);
  std::copy_n(file_.start_.begin() + offset, out.size(), out.begin());
}

}  // namespace tb::os
