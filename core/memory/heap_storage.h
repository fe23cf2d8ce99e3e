// The default allocator's storages.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "core/base/error.h"
#include "core/memory/storage.h"
#include "core/os/huge_pages.h"
#include "core/port/sanitizer.h"

namespace tb {

[[noreturn]] inline void fail_allocation(size_t size, size_t alignment) {
  fail(TB_CODE_RESOURCE_EXHAUSTED, "cannot allocate ", size, " bytes aligned to ", alignment);
}

inline constexpr char kDefaultAllocatorName[] = "default";

// For bytes that are many, specially aligned or watched by a sanitizer: a block to themselves.
Ref<Storage> allocate_separate_storage(Thread& thread, size_t size, size_t alignment, bool zeroed,
                                       bool read_only);

// The object and its bytes share one block.
class HeapStorage final : public Storage {
 public:
  static Ref<Storage> make(Thread& thread, size_t size, size_t alignment, bool zeroed,
                           bool read_only) {
    if (size >= os::kLargeBlockBytes || alignment != kMinAlignment || has_address_sanitizer())
        [[unlikely]] {
      return allocate_separate_storage(thread, size, alignment, zeroed, read_only);
    }
    const size_t total = block_size(size);
    // calloc leaves fresh pages untouched, where memset would commit them all.
    const bool use_calloc = zeroed && total > BlockCache::kMaxCachedSize;
    void* block = use_calloc ? std::calloc(1, total) : thread.blocks.try_take(total);
    if (!block) fail_allocation(size, alignment);
    const auto start = reinterpret_cast<uintptr_t>(block);
    const uintptr_t address = (start + sizeof(HeapStorage) + kMinAlignment - 1) & -kMinAlignment;
    if (zeroed && !use_calloc) std::memset(reinterpret_cast<void*>(address), 0, size);
    const Root root{address, static_cast<int64_t>(size), TB_ALLOCATION_DYNAMIC, read_only};
    return Ref<Storage>(new (block) HeapStorage(thread, root));
  }

  int64_t allocated_bytes() const override { return size() + int64_t{kPadding}; }
  const char* allocator_name() const override { return kDefaultAllocatorName; }

 private:
  // Enough to align the bytes, wherever malloc puts the block.
  static constexpr size_t kPadding = kMinAlignment - alignof(std::max_align_t);

  static size_t block_size(size_t size) {
    static_assert(sizeof(HeapStorage) % alignof(std::max_align_t) == 0, "more padding is needed");
    return sizeof(HeapStorage) + kPadding + size;
  }

  HeapStorage(Thread& thread, const Root& root) : Storage(thread, Counter::kAllocatedBytes, root) {}

  void destroy(Thread& thread) noexcept override {
    retire(thread, Counter::kAllocatedBytes);
    thread.blocks.give_back(this, block_size(size()));
  }
};

}  // namespace tb
