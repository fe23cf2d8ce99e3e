#include "core/os/shared_memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "core/base/error.h"
#include "core/os/file.h"
#include "core/os/linux/memory_limit.h"
#include "core/os/posix/calls.h"

namespace tb::os {
namespace {

constexpr int64_t kMebibyte = 1 << 20;
constexpr int kSealFutureWrite = 0x10;  // F_SEAL_FUTURE_WRITE, which old headers lack

int64_t page_size() { return sysconf(_SC_PAGESIZE); }

void check_file_size_limit(int64_t size) {
  if (const uint64_t limit = file_size_limit(); static_cast<uint64_t>(size) > limit) {
    fail(TB_CODE_RESOURCE_EXHAUSTED, "cannot allocate ", size,
         " bytes of shared memory: the limit on a file's size (RLIMIT_FSIZE) is ", limit);
  }
}

// A memfd has no quota: when pages run out the kernel kills some process, so we must ask first.
// Asking costs more than a small allocation does, so those share one answer.
void check_room(int64_t missing, int64_t size) {
  constexpr int64_t kAskEvery = 2 * kMebibyte;
  static std::atomic<int64_t> since_asking = 0;
  const int64_t cost = std::min(missing + page_size(), kAskEvery);
  if (since_asking.fetch_add(cost) + cost < kAskEvery) return;

  // Page tables and the kernel's index of the pages take memory too.
  const int64_t reserve = 4 * kAskEvery + size / 128;
  const int64_t available = read_available_memory();
  if (missing > available - reserve) {
    fail(TB_CODE_RESOURCE_EXHAUSTED, "cannot allocate ", size, " bytes of shared memory: only ",
         available + (size - missing), " are left in the machine or the cgroup, and ", reserve,
         " must stay free");
  }
  since_asking = 0;
}

// A signal undoes the whole of a call, so under a profiler's timer a long one would never end.
void claim_range(int descriptor, int64_t start, int64_t end) {
  for (int64_t step = end - start; start < end;) {
    step = std::min(step, end - start);
    if (fallocate(descriptor, 0, start, step) == 0) {
      start += step;
      step *= 2;
    } else if (errno == EINTR) {
      step = std::max(step / 2, page_size());
    } else {
      fail_last_error("allocate shared memory");
    }
  }
}

// In parts, so as to notice when others take the memory meanwhile.
void claim_pages(int descriptor, int64_t size) {
  for (int64_t claimed = 0; claimed < size;) {
    check_room(size - claimed, size);
    const int64_t part = std::min(32 * kMebibyte, size - claimed);
    claim_range(descriptor, claimed, claimed + part);
    claimed += part;
  }
}

}  // namespace

Descriptor create_shared_memory(int64_t size) {
  check_file_size_limit(size);
  Descriptor memory(memfd_create("tensorbuf", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory.is_open()) fail_last_error("create shared memory");
  claim_pages(memory.number(), size);
  // With a memfd's usual mode, any user could open a read-only descriptor again for writing.
  if (fchmod(memory.number(), S_IRUSR | S_IRGRP | S_IROTH) != 0 ||
      fcntl(memory.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail_last_error("seal shared memory");
  }
  return memory;
}

SharedMemory::SharedMemory(int descriptor) : descriptor_(descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  if (flags < 0) fail_argument("descriptor ", descriptor, " is not open");
  const auto refuse = [&](const char* reason) {
    fail(TB_CODE_FAILED_PRECONDITION, "descriptor ", descriptor, " ", reason);
  };
  const int access_mode = flags & O_ACCMODE;
  const int seals = fcntl(descriptor, F_GET_SEALS);
  if (seals < 0) refuse("is not a memfd");
  if ((seals & F_SEAL_SHRINK) == 0) refuse("is not sealed against shrinking (F_SEAL_SHRINK)");
  if (access_mode != O_RDONLY && access_mode != O_RDWR) refuse("is not open for reading");

  // Only now that the seal is known can the size be trusted.
  struct statfs system{};
  struct stat status{};
  if (fstatfs(descriptor, &system) != 0 || uninterrupted(fstat, descriptor, &status) != 0) {
    fail_last_error("examine shared memory");
  }
  if (system.f_type != TMPFS_MAGIC) refuse("is of huge pages, which raise SIGBUS if they run out");
  is_writable_ = access_mode == O_RDWR && (seals & (F_SEAL_WRITE | kSealFutureWrite)) == 0;
  size_ = status.st_size;
  inode_ = status.st_ino;
}

Mapping SharedMemory::map(size_t offset, size_t size, bool writable, size_t alignment) const {
  // Private pages show others' writes, until they are written to here by a runtime that ignores
  // their being read-only.
  if (!writable) {
    std::optional<Mapping> mapping = map_privately(descriptor_, offset, size, false);
    if (!mapping) fail_last_error("map shared memory");
    return *std::move(mapping);
  }

  return map_shared(descriptor_, offset, size, alignment);
}

int duplicate_shared_memory(int descriptor, bool read_only) {
  // Duplicates share their access mode, so losing the right to write takes a new open().
  if (read_only && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY) {
    const std::string path = concat("/proc/thread-self/fd/", descriptor);
    const int opened = uninterrupted(open, path.c_str(), O_RDONLY | O_CLOEXEC);
    if (opened < 0) fail_last_error("make a read-only descriptor from", path);
    return opened;
  }
  const int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) fail_last_error("duplicate the descriptor of shared memory");
  return duplicate;
}

}  // namespace tb::os
