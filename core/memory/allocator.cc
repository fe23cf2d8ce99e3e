#include "core/memory/allocator.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/base/error.h"
#include "core/os/exit.h"

namespace tb {
namespace {

// Allocators are not asked for 0 bytes, which many answer with null.
size_t request_size(size_t size) { return std::max<size_t>(size, 1); }

class AllocatorStorage final : public Storage, Deferred {
 public:
  AllocatorStorage(Thread& thread, const Allocator& allocator, void* data, size_t size,
                   size_t allocated_bytes, const AllocateOptions& options)
      : Storage(thread, Counter::kAllocatedBytes,
                {reinterpret_cast<uintptr_t>(data), static_cast<int64_t>(size),
                 TB_ALLOCATION_DYNAMIC, options.read_only}),
        allocator_(share(allocator)),
        alignment_(options.alignment),
        allocated_bytes_(allocated_bytes == 0 ? -1 : static_cast<int64_t>(allocated_bytes)) {}

  int64_t allocated_bytes() const override { return allocated_bytes_; }
  const char* allocator_name() const override { return allocator_->name().c_str(); }

 private:
  void destroy(Thread& thread) noexcept override {
    retire(thread, Counter::kAllocatedBytes);
    thread.defer(this);
  }

  void run(Thread& /*thread*/) override {
    const std::unique_ptr<AllocatorStorage> self(this);
    allocator_->deallocate(data(), request_size(size()), alignment_);
  }

  Ref<Allocator> allocator_;
  size_t alignment_;
  int64_t allocated_bytes_;
};

}  // namespace

Allocator::Allocator(const TB_AllocatorSpec& spec, bool must_hold_modules)
    : callbacks_(spec), name_(spec.name) {
  const auto hold = [&](auto callback) { return os::hold_module(callback, must_hold_modules); };
  modules_ = {hold(spec.allocate), hold(spec.deallocate), hold(spec.destroy)};
}

Ref<Storage> Allocator::allocate(Thread& thread, size_t size,
                                 const AllocateOptions& options) const {
  void* data = nullptr;
  size_t allocated_bytes = 0;
  if (!os::can_call(callbacks_.allocate)) fail(TB_CODE_UNAVAILABLE, "the process is exiting");
  const TB_Status status = callbacks_.allocate(request_size(size), options.alignment,
                                               callbacks_.arg, &data, &allocated_bytes);
  if (status != 0) fail_status(status, describe(), " could not allocate ", size, " bytes");
  if (!data) {
    fail(TB_CODE_RESOURCE_EXHAUSTED, describe(), " could not allocate ", size,
         " bytes: it gave NULL");
  }

  const bool is_aligned = reinterpret_cast<uintptr_t>(data) % options.alignment == 0;
  const bool is_enough = allocated_bytes == 0 || allocated_bytes >= size;
  Ref<Storage> storage;
  if (is_aligned && is_enough) {
    storage = Ref<Storage>(
        new (std::nothrow) AllocatorStorage(thread, *this, data, size, allocated_bytes, options));
  }
  if (!storage) {
    deallocate(data, request_size(size), options.alignment);
    if (!is_aligned) {
      fail(TB_CODE_INTERNAL, describe(), " gave memory that is not aligned to ", options.alignment);
    }
    if (!is_enough) {
      fail(TB_CODE_INTERNAL, describe(), " gave ", allocated_bytes, " of ", size, " bytes");
    }
    throw std::bad_alloc();
  }
  if (options.zeroed) std::memset(data, 0, size);
  return storage;
}

void Allocator::deallocate(void* data, size_t size, size_t alignment) const {
  if (os::can_call(callbacks_.deallocate))
    callbacks_.deallocate(data, size, alignment, callbacks_.arg);
}

std::string Allocator::describe() const { return concat("allocator ", quote(name_)); }

void Allocator::run(Thread& /*thread*/) {
  const std::unique_ptr<Allocator> self(this);
  if (os::can_call(callbacks_.destroy)) callbacks_.destroy(callbacks_.arg);
}

}  // namespace tb
