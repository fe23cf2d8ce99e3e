#include "core/os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "core/base/error.h"
#include "core/os/interrupt.h"
#include "core/os/posix/calls.h"
#include "core/os/workers.h"

namespace tb::os {
namespace {

FileVersion version_in(const struct stat& status) {
  constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;
  return {
      status.st_dev, status.st_ino, status.st_size,
      static_cast<int64_t>(status.st_mtim.tv_sec * kNanosecondsPerSecond + status.st_mtim.tv_nsec)};
}

}  // namespace

std::optional<FileVersion> version_at(const std::string& path) {
  struct stat status{};
  if (uninterrupted(stat, path.c_str(), &status) == 0) return version_in(status);
  if (errno == EIO || errno == ENOMEM) fail_errno("examine", path);
  return std::nullopt;
}

std::span<std::byte> pages_around(std::span<const std::byte> bytes) {
  const size_t skip = reinterpret_cast<uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
  return {const_cast<std::byte*>(bytes.data()) - skip, skip + bytes.size()};
}

std::optional<Mapping> map_privately(int descriptor, size_t offset, size_t size, bool writable) {
  const size_t skip = offset % sysconf(_SC_PAGESIZE);
  // Even an empty range gets an address of its own.
  const size_t length = std::max<size_t>(skip + size, 1);
  const auto map = [&](int protection) {
    // Without MAP_NORESERVE, a writable mapping larger than memory is refused.
    return mmap(nullptr, length, protection,
                MAP_PRIVATE | MAP_NORESERVE | (descriptor < 0 ? MAP_ANONYMOUS : 0), descriptor,
                static_cast<off_t>(offset - skip));
  };
  void* pages = map(PROT_READ | PROT_WRITE);
  const bool is_protected = pages == MAP_FAILED && errno == ENOMEM && !writable;
  if (is_protected) pages = map(PROT_READ);
  if (pages == MAP_FAILED) return std::nullopt;
  return Mapping({static_cast<std::byte*>(pages), length}, skip, is_protected);
}

Mapping map_zeros(size_t size) {
  if (size == 0) return {};
  std::optional<Mapping> mapping = map_privately(-1, 0, size, true);
  if (!mapping) fail_errno(concat("map ", size, " bytes"));
  return *std::move(mapping);
}

void forget_pages(std::span<const std::byte> bytes) noexcept {
  const std::span<std::byte> pages = pages_around(bytes);
  if (!bytes.empty()) madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

void allow_private_writes(std::span<std::byte> bytes) {
  const std::span<std::byte> pages = pages_around(bytes);
  if (bytes.empty() || mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) == 0) return;
  fail_errno("set memory aside for the receiver's writes to mapped bytes");
}

uint64_t file_size_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

Mapping::~Mapping() {
  if (!pages_.empty()) munmap(pages_.data(), pages_.size());
}

InputFile::InputFile(std::string path) {
  if (open_unless_folder(std::move(path))) return;
  fail_argument(quote(path_), " is a directory, not a regular file");
}

std::optional<InputFile> InputFile::unless_folder(std::string path) {
  InputFile file;
  if (!file.open_unless_folder(std::move(path))) return std::nullopt;
  return file;
}

bool InputFile::open_unless_folder(std::string path) {
  path_ = std::move(path);
  if (path_.empty()) fail(TB_CODE_NOT_FOUND, "path is empty");
  // O_NONBLOCK avoids waiting for a pipe's writer. A file server's lease is worth waiting for.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOCTTY;
  int number = uninterrupted(open, path_.c_str(), kFlags | O_NONBLOCK);
  if (number < 0 && errno == EWOULDBLOCK) number = uninterrupted(open, path_.c_str(), kFlags);
  descriptor_ = Descriptor(number);
  struct stat status{};
  if (!descriptor_.is_open() || uninterrupted(fstat, descriptor_.number(), &status) != 0) {
    fail_errno("open", path_);
  }
  if (S_ISDIR(status.st_mode)) return false;
  if (!S_ISREG(status.st_mode)) {
    fail_argument(quote(path_), " is a pipe or a device, not a regular file");
  }
  version_ = version_in(status);
  return true;
}

Mapping InputFile::map(int64_t offset, int64_t size, bool writable) const {
  if (size == 0) return {};
  std::optional<Mapping> mapping = map_privately(descriptor_.number(), offset, size, writable);
  if (!mapping) fail_errno("map", path_);
  return *std::move(mapping);
}

// On several threads, since copying and first touching the memory take longer than a fast disk
// does.
void InputFile::read(int64_t offset, std::span<std::byte> out) const {
  constexpr int64_t kPieceBytes = int64_t{2} << 20, kPiecesAtATime = 16;
  for (int64_t start = 0; start < std::ssize(out); start += kPiecesAtATime * kPieceBytes) {
    check_interrupt();
    const int64_t end = std::min(start + kPiecesAtATime * kPieceBytes, std::ssize(out));
    std::atomic<int> error = 0;
    std::atomic<int64_t> file_end = -1;
    parallel_for((end - start - 1) / kPieceBytes + 1, 0, [&](int64_t piece) {
      int64_t done = start + piece * kPieceBytes;
      for (const int64_t stop = std::min(done + kPieceBytes, end); done < stop;) {
        const ssize_t count =
            uninterrupted(pread, descriptor_.number(), &out[done], stop - done, offset + done);
        if (count < 0) return error.store(errno);
        if (count == 0) return file_end.store(offset + done);
        done += count;
      }
    });
    errno = error;
    if (error != 0) fail_errno("read", path_);
    if (file_end >= 0)
      fail(TB_CODE_DATA_LOSS, quote(path_), " ended after ", file_end.load(), " of its ", size(),
           " bytes");
  }
}

}  // namespace tb::os
