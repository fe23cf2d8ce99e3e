// A root whose bytes start in a delegate's buffer, and whose host side is allocated on first use.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/memory/allocator.h"

namespace tb {

class DelegateStorage final : public Storage {
 public:
  // `allocator` may be null.
  DelegateStorage(int64_t size, const Allocator* allocator, bool read_only)
      : Storage(Thread::current(), Counter::kUncountedBytes,
                {0, size, TB_ALLOCATION_DYNAMIC, read_only, true}),
        allocator_(allocator ? share(*allocator) : Ref<Allocator>()) {}

  // One thread at a time may call this, and none after a success.
  void allocate_host(bool zeroed) {
    host_ = allocate_storage(Thread::current(), size(),
                             {.allocator = allocator_.get(), .zeroed = zeroed});
    host_data_.store(host_->data());
  }

  int64_t allocated_bytes() const override {
    return late_root_data() ? host_->allocated_bytes() : 0;
  }
  const char* allocator_name() const override {
    return allocator_ ? allocator_->name().c_str() : "default";
  }

 private:
  std::byte* late_root_data() const override { return host_data_.load(); }

  void destroy(Thread& thread) noexcept override {
    retire(thread, Counter::kUncountedBytes);
    delete this;
  }

  Ref<Allocator> allocator_;
  Ref<Storage> host_;
  std::atomic<std::byte*> host_data_{nullptr};
};

}  // namespace tb
