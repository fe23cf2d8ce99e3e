// The default allocator's storages.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "core/base/error.h"
#include "core/base/sanitizer.h"
#include "core/memory/storage.h"
#include "core/os/huge_pages.h"

namespace tb {

[[noreturn]] inline void fail_allocation(size_t size, size_t alignment) {
  fail(TB_CODE_RESOURCE_EXHAUSTED, "cannot allocate ", size, " bytes aligned to ", alignment);
}

inline constexpr char kDefaultAllocatorName[] = "default";

// The bytes have a block to themselves, in huge pages if the system allows.
Ref<Storage> allocate_large_storage(Thread& thread, size_t size, size_t alignment, bool zeroed,
                                    bool read_only);

// The object and its bytes share one block.
class HeapStorage final : public Storage {
 public:
  static Ref<Storage> make(Thread& thread, size_t size, size_t alignment, bool zeroed,
                           bool read_only) {
    if (size >= os::kLargeBlockBytes) [[unlikely]] {
      return allocate_large_storage(thread, size, alignment, zeroed, read_only);
    }
    const size_t block_size = sizeof(HeapStorage) + alignment - alignof(std::max_align_t) + size;
    // calloc leaves fresh pages untouched, where memset would commit them all.
    const bool use_calloc = zeroed && block_size > BlockCache::kMaxCachedSize;
    void* block = use_calloc ? std::calloc(1, block_size) : thread.blocks.try_take(block_size);
    if (!block) fail_allocation(size, alignment);
    const uintptr_t address =
        (reinterpret_cast<uintptr_t>(block) + sizeof(HeapStorage) + alignment - 1) & -alignment;
    if (zeroed && !use_calloc) std::memset(reinterpret_cast<void*>(address), 0, size);
    poison(reinterpret_cast<void*>(address + size),
           reinterpret_cast<uintptr_t>(block) + block_size - address - size);
    const Root root{address, static_cast<int64_t>(size), TB_ALLOCATION_DYNAMIC, read_only};
    return Ref<Storage>(new (block) HeapStorage(thread, root, block_size));
  }

  int64_t allocated_bytes() const override {
    return static_cast<int64_t>(block_size_ - sizeof(HeapStorage));
  }
  const char* allocator_name() const override { return kDefaultAllocatorName; }

 private:
  HeapStorage(Thread& thread, const Root& root, size_t block_size)
      : Storage(thread, Counter::kAllocatedBytes, root), block_size_(block_size) {}

  void destroy(Thread& thread) noexcept override {
    uncount(thread, Counter::kAllocatedBytes);
    thread.blocks.give_back(this, block_size_);
  }

  alignas(std::max_align_t) size_t block_size_;
};

}  // namespace tb
