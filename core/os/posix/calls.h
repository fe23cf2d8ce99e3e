// Calling a POSIX system, and reporting what it refused.
#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/descriptor.h"
#include "core/os/file.h"

namespace tb::os {

// Repeats a call that a signal interrupts, as it can any call on a FUSE or network file system.
template <class Call, class... Arguments>
auto uninterrupted(Call call, Arguments... arguments) {
  for (;;) {
    const auto result = call(arguments...);
    if (result >= 0 || errno != EINTR) return result;
  }
}

// As fsync.
int sync_to_disk(const Descriptor& file);

// For a rename that failed with EBUSY, or would.
[[noreturn]] void fail_mount_point(const std::string& path);

// Maps a range of a descriptor privately, or zeros for -1. See InputFile::map(). Nothing, with
// errno set, if it cannot.
std::optional<Mapping> map_privately(int descriptor, size_t offset, size_t size, bool writable);

// Writable. See SharedMemory::map().
Mapping map_shared(int descriptor, size_t offset, size_t size, size_t alignment);

// The process's RLIMIT_FSIZE. Past it the kernel does not only refuse a write: it sends SIGXFSZ.
uint64_t file_size_limit();

}  // namespace tb::os
