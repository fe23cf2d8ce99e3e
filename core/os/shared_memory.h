// Memory with no name, which other processes reach through a descriptor: on Linux a sealed
// memfd, and on Windows a section of the paging file.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/os/descriptor.h"
#include "core/os/file.h"

namespace tb::os {

// Zeroed memory whose size can never change. Its pages are all claimed, so using them cannot fail.
Descriptor create_shared_memory(int64_t size);

// What a descriptor of shared memory allows. It does not own the descriptor.
class SharedMemory {
 public:
  // Refuses a descriptor whose pages could go missing under a mapping.
  explicit SharedMemory(int descriptor);

  int64_t size() const { return size_; }
  bool is_writable() const { return is_writable_; }
  // Not 0, and the same for every descriptor of this memory. Other memory may have it too.
  uint64_t inode() const { return inode_; }

  // The range must lie in the memory, and the mapping's bytes may go on past it. Byte 0 of the page
  // that holds `offset` is placed at a multiple of `alignment`, if it is writable.
  Mapping map(size_t offset, size_t size, bool writable, size_t alignment = 1) const;

 private:
  int descriptor_;
  bool is_writable_ = false;
  int64_t size_ = 0;
  uint64_t inode_ = 1;
};

// A new close-on-exec descriptor for the same memory, which the caller closes.
int duplicate_shared_memory(int descriptor, bool read_only);

}  // namespace tb::os
