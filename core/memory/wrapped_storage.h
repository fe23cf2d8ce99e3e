// Memory that somebody else allocated.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/error.h"
#include "core/memory/storage.h"
#include "core/os/module.h"
#include "tensorbuf/handle.h"

namespace tb {

// Throws unless `size` bytes at `data` could be memory.
inline void check_memory_range(const void* data, size_t size) {
  if (!data && size > 0) fail_argument("data is NULL, but its length is ", size);
  if (size > kMaxBytes || reinterpret_cast<uintptr_t>(data) > UINTPTR_MAX - size) {
    fail_argument("a length of ", size, " bytes runs past the end of memory");
  }
}

// It starts as borrowed. The maker calls adopt() once nothing can fail any more, so that a failed
// call never runs the caller's deallocator.
class WrappedStorage final : public Storage, Deferred {
 public:
  static Ref<WrappedStorage> borrow(Thread& thread, void* data, size_t size, bool read_only);

  // `size` bytes at `address`, which is some offset from what the owner knows as `origin`.
  static Ref<WrappedStorage> borrow_on(Device device, bool host_can_access, void* origin,
                                       uintptr_t address, int64_t size, bool read_only);

  // The deallocator will get the origin and the size. It may be null.
  void adopt(TB_Deallocator deallocator, void* arg) noexcept {
    deallocator_ = deallocator;
    arg_ = arg;
  }

  // Until the deallocator has returned.
  void keep_loaded(os::ModuleHold module) noexcept { module_ = std::move(module); }

  uintptr_t origin() const override { return reinterpret_cast<uintptr_t>(origin_); }

 private:
  WrappedStorage(Thread& thread, const Root& root, void* origin) noexcept
      : Storage(thread, Counter::kWrappedBytes, root), origin_(origin) {}

  static Ref<WrappedStorage> make(Thread& thread, const Root& root, void* origin);
  Device root_device() const override { return device_; }
  void destroy(Thread& thread) noexcept override;
  void run(Thread& thread) override;

  void* origin_;
  TB_Deallocator deallocator_ = nullptr;
  void* arg_ = nullptr;
  os::ModuleHold module_;
  Device device_;
};

inline Ref<WrappedStorage> WrappedStorage::make(Thread& thread, const Root& root, void* origin) {
  void* block = thread.blocks.take(sizeof(WrappedStorage));
  return Ref(new (block) WrappedStorage(thread, root, origin));
}

inline Ref<WrappedStorage> WrappedStorage::borrow(Thread& thread, void* data, size_t size,
                                                  bool read_only) {
  check_memory_range(data, size);
  const Root root{or_placeholder(data), static_cast<int64_t>(size), TB_ALLOCATION_CUSTOM,
                  read_only};
  return make(thread, root, data);
}

}  // namespace tb
