#include "core/memory/wrapped_storage.h"

#include "core/base/error.h"

namespace tb {

void check_memory_range(const void* data, size_t size) {
  if (!data && size > 0) fail_argument("data is NULL, but its length is ", size);
  if (size > kMaxBytes || reinterpret_cast<uintptr_t>(data) > UINTPTR_MAX - size) {
    fail_argument("a length of ", size, " bytes runs past the end of memory");
  }
}

Ref<WrappedStorage> WrappedStorage::make(Thread& thread, const Root& root, void* origin) {
  void* block = thread.blocks.take(sizeof(WrappedStorage));
  return Ref(new (block) WrappedStorage(thread, root, origin));
}

Ref<WrappedStorage> WrappedStorage::borrow(Thread& thread, void* data, size_t size,
                                           bool read_only) {
  check_memory_range(data, size);
  const Root root{or_placeholder(data), static_cast<int64_t>(size), TB_ALLOCATION_CUSTOM,
                  read_only};
  return make(thread, root, data);
}

Ref<WrappedStorage> WrappedStorage::borrow_on(Device device, bool host_can_access, void* origin,
                                              uintptr_t address, int64_t size, bool read_only) {
  Root root{address, size, TB_ALLOCATION_DEVICE, read_only, device};
  if (host_can_access) {
    root.address = or_placeholder(reinterpret_cast<void*>(address));
    root.allocation_type = TB_ALLOCATION_CUSTOM;
  }
  return make(Thread::current(), root, origin);
}

void WrappedStorage::destroy(Thread& thread) noexcept {
  uncount(thread);
  if (deallocator_) return thread.defer(this);
  thread.blocks.give_back(this, sizeof(WrappedStorage));
}

void WrappedStorage::run(Thread& thread) {
  // The block goes first, in case the deallocator never returns; the module goes last.
  const os::ModuleHold module = std::move(module_);
  const TB_Deallocator deallocator = deallocator_;
  void* const data = origin_;
  void* const arg = arg_;
  const auto length = static_cast<size_t>(size());
  thread.blocks.give_back(this, sizeof(WrappedStorage));
  deallocator(data, length, arg);
}

}  // namespace tb
