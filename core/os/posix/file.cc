#include "core/os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "core/base/error.h"
#include "core/os/posix/calls.h"

namespace tb::os {
namespace {

int64_t nanoseconds_in(timespec time) {
  return static_cast<int64_t>(time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec);
}

FileVersion version_in(const struct stat& status) {
#ifdef __APPLE__
  const timespec modified = status.st_mtimespec;
#else
  const timespec modified = status.st_mtim;
#endif
  return {static_cast<uint64_t>(status.st_dev), status.st_ino, status.st_size,
          nanoseconds_in(modified)};
}

}  // namespace

std::optional<FileVersion> version_at(const std::string& path) {
  struct stat status{};
  if (uninterrupted(stat, path.c_str(), &status) == 0) return version_in(status);
  if (errno == EIO || errno == ENOMEM) fail_last_error("examine", path);
  return std::nullopt;
}

int64_t file_clock_ns() noexcept {
  timespec now{};
#ifdef __linux__
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
#else
  clock_gettime(CLOCK_REALTIME, &now);
#endif
  return nanoseconds_in(now);
}

bool can_touch([[maybe_unused]] std::span<const std::byte> bytes) noexcept {
#ifdef __linux__
  constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ, from Linux 5.14
  const std::span<std::byte> pages = pages_around(bytes);
  if (madvise(pages.data(), pages.size(), kPopulateRead) != 0) return errno != EFAULT;
#endif
  return true;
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

Mapping map_shared(int descriptor, size_t offset, size_t size, size_t alignment) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skip = offset % page;
  // Even an empty range gets an address of its own.
  const size_t length = std::max<size_t>(skip + size, 1);
  const auto map_at = [&](std::byte* place) {
    void* pages = mmap(place, length, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0),
                       descriptor, static_cast<off_t>(offset - skip));
    if (pages == MAP_FAILED) fail_last_error("map shared memory");
    return static_cast<std::byte*>(pages);
  };
  if (alignment <= page) return {{map_at(nullptr), length}, skip};

  void* room = mmap(nullptr, length + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) fail_last_error("align shared memory");
  const size_t padding = -reinterpret_cast<uintptr_t>(room) % alignment;
  Mapping mapping({static_cast<std::byte*>(room), length + alignment}, padding + skip);
  map_at(static_cast<std::byte*>(room) + padding);
  return mapping;
}

Mapping map_zeros(size_t size) {
  if (size == 0) return {};
  std::optional<Mapping> mapping = map_privately(-1, 0, size, true);
  if (!mapping) fail_last_error(concat("map ", size, " bytes"));
  return *std::move(mapping);
}

void forget_pages(std::span<const std::byte> bytes) noexcept {
  const std::span<std::byte> pages = pages_around(bytes);
  if (!bytes.empty()) madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

void allow_private_writes(std::span<std::byte> bytes) {
  const std::span<std::byte> pages = pages_around(bytes);
  if (bytes.empty() || mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) == 0) return;
  fail_last_error("set memory aside for the receiver's writes to mapped bytes");
}

uint64_t file_size_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

Mapping::~Mapping() {
  if (!pages_.empty()) munmap(pages_.data(), pages_.size());
}

bool InputFile::open_unless_folder() {
  if (path_.empty()) fail(TB_CODE_NOT_FOUND, "path is empty");
  // O_NONBLOCK avoids waiting for a pipe's writer. A file server's lease is worth waiting for.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOCTTY;
  int number = uninterrupted(open, path_.c_str(), kFlags | O_NONBLOCK);
  if (number < 0 && errno == EWOULDBLOCK) number = uninterrupted(open, path_.c_str(), kFlags);
  descriptor_ = Descriptor(number);
  struct stat status{};
  if (!descriptor_.is_open() || uninterrupted(fstat, descriptor_.number(), &status) != 0) {
    fail_last_error("open", path_);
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
  if (!mapping) fail_last_error("map", path_);
  return *std::move(mapping);
}

int64_t InputFile::read_some(int64_t offset, std::span<std::byte> out) const noexcept {
  return uninterrupted(pread, descriptor_.number(), out.data(), out.size(), offset);
}

}  // namespace tb::os
