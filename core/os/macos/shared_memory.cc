// POSIX shared memory, whose size macOS lets be set only once.
#include "core/os/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/os/posix/calls.h"
#include "core/os/process.h"

namespace tb::os {

// A byte more gives an empty range at the end an address.
Descriptor create_shared_memory(int64_t size) {
  const std::string name = concat("/tb", random_number());
  Descriptor memory(shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600));
  if (!memory.is_open()) fail_last_error("create shared memory");
  shm_unlink(name.c_str());
  if (ftruncate(memory.number(), size + 1) != 0) fail_last_error("allocate shared memory");
  return memory;
}

SharedMemory::SharedMemory(int descriptor) : descriptor_(descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_argument("descriptor ", descriptor, " is not open");
  if ((status.st_mode & S_IFMT) != 0 || status.st_size == 0) {
    fail(TB_CODE_FAILED_PRECONDITION, "descriptor ", descriptor, " is not of shared memory");
  }
  is_writable_ = (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR;
  size_ = status.st_size - 1;
}

// Such memory cannot be mapped privately.
Mapping SharedMemory::map(size_t offset, size_t size, bool writable, size_t alignment) const {
  if (writable) return map_shared(descriptor_, offset, size, alignment);
  const size_t skip = offset % sysconf(_SC_PAGESIZE), length = std::max<size_t>(skip + size, 1);
  void* pages =
      mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor_, static_cast<off_t>(offset - skip));
  if (pages == MAP_FAILED) fail_last_error("map shared memory");
  return {{static_cast<std::byte*>(pages), length}, skip, true};
}

int duplicate_shared_memory(int descriptor, bool read_only) {
  if (read_only && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY) {
    fail(TB_CODE_UNIMPLEMENTED, "macOS cannot make a read-only descriptor of shared memory");
  }
  const int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) fail_last_error("duplicate the descriptor of shared memory");
  return duplicate;
}

}  // namespace tb::os
