// Allocating storages, from the heap or from the caller's callbacks.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include "core/memory/heap_storage.h"
#include "core/memory/shared_storage.h"
#include "core/memory/storage.h"
#include "core/os/module.h"
#include "tensorbuf/allocator.h"

namespace tb {

class Allocator;

struct AllocateOptions {
  const Allocator* allocator = nullptr;  // null for the heap
  size_t alignment = 0;
  bool zeroed = false;
  bool read_only = false;
  bool shared = false;  // with other processes
};

class Allocator final : public Object, Deferred {
 public:
  Allocator(const TB_AllocatorSpec& spec, bool must_hold_modules);

  // `options.alignment` is a power of two, and not 0.
  Ref<Storage> allocate(Thread& thread, size_t size, const AllocateOptions& options) const;
  void deallocate(void* data, size_t size, size_t alignment) const;

  const std::string& name() const { return name_; }
  std::string describe() const override;

 private:
  void destroy(Thread& thread) noexcept override { thread.defer(this); }
  void run(Thread& thread) override;

  TB_AllocatorSpec callbacks_;
  std::string name_;
  std::array<os::ModuleHold, 3> modules_;
};

inline Ref<Storage> allocate_storage(Thread& thread, size_t size, AllocateOptions options = {}) {
  if ((options.alignment & (options.alignment - 1)) != 0) {
    fail_argument("alignment ", options.alignment, " is not a power of two");
  }
  options.alignment = std::max(options.alignment, kMinAlignment);
  if (size > kMaxBytes || options.alignment > kMaxBytes) fail_allocation(size, options.alignment);
  if (options.shared) {
    if (options.allocator) fail_argument("TB_MEMORY_SHARED cannot be combined with an allocator");
    return allocate_shared_storage(thread, size, options.alignment, options.read_only);
  }
  if (options.allocator) return options.allocator->allocate(thread, size, options);
  return HeapStorage::make(thread, size, options.alignment, options.zeroed, options.read_only);
}

}  // namespace tb
