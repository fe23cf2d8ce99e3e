#include "core/memory/wrapped_storage.h"

namespace tb {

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
