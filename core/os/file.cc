#include "core/os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"

namespace tb::os {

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
  size_ = status.st_size;
  return true;
}

Mapping InputFile::map(int64_t offset, int64_t size, bool writable) const {
  if (size == 0) return {};
  const int64_t skip = offset % sysconf(_SC_PAGESIZE);
  const auto length = static_cast<size_t>(skip + size);
  // Without MAP_NORESERVE, a writable mapping larger than memory is refused.
  void* pages = mmap(nullptr, length, PROT_READ | (writable ? PROT_WRITE : 0),
                     MAP_PRIVATE | MAP_NORESERVE, descriptor_.number(), offset - skip);
  if (pages == MAP_FAILED) fail_errno("map", path_);
  return {{static_cast<std::byte*>(pages), length}, static_cast<size_t>(skip)};
}

void InputFile::read(std::span<std::byte> out) const {
  for (size_t done = 0; done < out.size();) {
    const ssize_t count = uninterrupted(pread, descriptor_.number(), &out[done], out.size() - done,
                                        static_cast<off_t>(done));
    if (count < 0) fail_errno("read", path_);
    if (count == 0) {
      fail(TB_CODE_DATA_LOSS, quote(path_), " ended after ", done, " of its ", size_, " bytes");
    }
    done += count;
  }
}

}  // namespace tb::os
