#include "core/memory/wrapped_storage.h"

#include "core/os/exit.h"

namespace tb {

Ref<WrappedStorage> WrappedStorage::borrow_on(Device device, bool host_can_access, void* origin,
                                              uintptr_t address, int64_t size, bool read_only) {
  Root root{address, size, TB_ALLOCATION_DEVICE, read_only};
  if (host_can_access) {
    root.address = or_placeholder(reinterpret_cast<void*>(address));
    root.allocation_type = TB_ALLOCATION_CUSTOM;
  }
  Ref<WrappedStorage> storage = make(Thread::current(), root, origin);
  storage->device_ = device;
  return storage;
}

void WrappedStorage::destroy(Thread& thread) noexcept {
  retire(thread, Counter::kWrappedBytes);
  if (deallocator_) return thread.defer(this);
  thread.blocks.give_back(this, sizeof(WrappedStorage));
}

void WrappedStorage::run(Thread& thread) {
  // The block goes first, in case the deallocator never returns; the module goes last.
  const auto free_and_call = [&thread, this, deallocator = deallocator_, data = origin_,
                              length = size(), arg = arg_] {
    thread.blocks.give_back(this, sizeof(WrappedStorage));
    if (os::can_call(deallocator)) deallocator(data, length, arg);
  };
  if (!module_) return free_and_call();
  const os::ModuleHold module = std::move(module_);
  free_and_call();
}

}  // namespace tb
