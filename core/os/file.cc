#include "core/os/file.h"

#include <algorithm>
#include <atomic>

#include "core/base/error.h"
#include "core/os/interrupt.h"
#include "core/os/workers.h"

namespace tb::os {

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  if (open_unless_folder()) return;
  fail_argument(quote(path_), " is a directory, not a regular file");
}

std::optional<InputFile> InputFile::unless_folder(std::string path) {
  InputFile file;
  file.path_ = std::move(path);
  if (!file.open_unless_folder()) return std::nullopt;
  return file;
}

// On several threads, since copying and first touching the memory take longer than a fast disk
// does.
void InputFile::read(int64_t offset, std::span<std::byte> out) const {
  constexpr int64_t kPieceBytes = int64_t{2} << 20, kPiecesAtATime = 16;
  for (int64_t start = 0; start < std::ssize(out); start += kPiecesAtATime * kPieceBytes) {
    check_interrupt();
    const int64_t end = std::min<int64_t>(start + kPiecesAtATime * kPieceBytes, std::ssize(out));
    std::atomic<int> error = 0;
    std::atomic<int64_t> file_end = -1;
    parallel_for((end - start - 1) / kPieceBytes + 1, 0, [&](int64_t piece) {
      int64_t done = start + piece * kPieceBytes;
      for (const int64_t stop = std::min(done + kPieceBytes, end); done < stop;) {
        const int64_t count = read_some(offset + done, out.subspan(done, stop - done));
        if (count < 0) return error.store(last_error());
        if (count == 0) return file_end.store(offset + done);
        done += count;
      }
    });
    if (error != 0) fail_system_error(error, "read", path_);
    if (file_end >= 0)
      fail(TB_CODE_DATA_LOSS, quote(path_), " ended after ", file_end.load(), " of its ", size(),
           " bytes");
  }
}

}  // namespace tb::os
