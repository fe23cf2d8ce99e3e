#include "core/memory/allocator.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/base/error.h"
#include "core/base/status.h"

namespace tb {
namespace {

// The object and its bytes share one block.
class HeapStorage final : public Storage {
 public:
  static Ref<Storage> make(Thread& thread, size_t size, size_t alignment,
                           const AllocateOptions& options) {
    const size_t block_size = sizeof(HeapStorage) + alignment - alignof(std::max_align_t) + size;
    // calloc leaves fresh pages untouched, where memset would commit them all.
    const bool use_calloc = options.zeroed && block_size > BlockCache::kMaxCachedSize;
    void* block = use_calloc ? std::calloc(1, block_size) : thread.blocks.try_take(block_size);
    if (!block) {
      fail(TB_CODE_RESOURCE_EXHAUSTED, "cannot allocate ", size, " bytes aligned to ", alignment);
    }
    const uintptr_t address =
        (reinterpret_cast<uintptr_t>(block) + sizeof(HeapStorage) + alignment - 1) & -alignment;
    if (options.zeroed && !use_calloc) std::memset(reinterpret_cast<void*>(address), 0, size);
    const Root root{address, static_cast<int64_t>(size), TB_ALLOCATION_DYNAMIC, options.read_only};
    return Ref<Storage>(new (block) HeapStorage(thread, root, block_size));
  }

  int64_t allocated_bytes() const override {
    return static_cast<int64_t>(block_size_ - sizeof(HeapStorage));
  }
  const char* allocator_name() const override { return "default"; }

 private:
  HeapStorage(Thread& thread, const Root& root, size_t block_size)
      : Storage(thread, root), block_size_(block_size) {}

  void destroy(Thread& thread) noexcept override {
    uncount(thread);
    thread.blocks.give_back(this, block_size_);
  }

  alignas(std::max_align_t) size_t block_size_;
};

// Allocators are not asked for 0 bytes, which many answer with null.
size_t request_size(size_t size) { return std::max<size_t>(size, 1); }

class AllocatorStorage final : public Storage, Deferred {
 public:
  AllocatorStorage(Thread& thread, const Allocator& allocator, void* data, size_t size,
                   size_t allocated_bytes, bool read_only)
      : Storage(thread, {reinterpret_cast<uintptr_t>(data), static_cast<int64_t>(size),
                         TB_ALLOCATION_DYNAMIC, read_only}),
        allocator_(share(allocator)),
        allocated_bytes_(allocated_bytes == 0 ? -1 : static_cast<int64_t>(allocated_bytes)) {}

  int64_t allocated_bytes() const override { return allocated_bytes_; }
  const char* allocator_name() const override { return allocator_->name().c_str(); }

 private:
  void destroy(Thread& thread) noexcept override {
    uncount(thread);
    thread.defer(this);
  }

  void run(Thread& /*thread*/) override {
    const std::unique_ptr<AllocatorStorage> self(this);
    allocator_->deallocate(data(), request_size(size()));
  }

  Ref<Allocator> allocator_;
  int64_t allocated_bytes_;
};

}  // namespace

Ref<Storage> allocate_storage(Thread& thread, size_t size, const AllocateOptions& options) {
  if ((options.alignment & (options.alignment - 1)) != 0) {
    fail_argument("alignment ", options.alignment, " is not a power of two");
  }
  if (size > kMaxBytes || options.alignment > kMaxBytes) {
    fail(TB_CODE_RESOURCE_EXHAUSTED, "cannot allocate ", size, " bytes aligned to ",
         options.alignment);
  }
  const size_t alignment = std::max(options.alignment, kMinAlignment);
  if (!options.allocator) return HeapStorage::make(thread, size, alignment, options);
  AllocateOptions aligned = options;
  aligned.alignment = alignment;
  return options.allocator->allocate(thread, size, aligned);
}

Allocator::Allocator(const TB_AllocatorSpec& spec, bool keep_modules)
    : callbacks_(spec), name_(spec.name) {
  if (keep_modules) {
    modules_ = {os::hold_module(spec.allocate), os::hold_module(spec.deallocate),
                os::hold_module(spec.destroy)};
  }
}

Ref<Storage> Allocator::allocate(Thread& thread, size_t size,
                                 const AllocateOptions& options) const {
  void* data = nullptr;
  size_t allocated_bytes = 0;
  const TB_Status status = callbacks_.allocate(request_size(size), options.alignment,
                                               callbacks_.arg, &data, &allocated_bytes);
  if (status != 0 || !data) {
    char reason[TB_MESSAGE_CAPACITY] = "it gave NULL";
    if (status != 0) copy_status_message(status, reason, sizeof reason);
    fail(status != 0 ? status_code(status) : TB_CODE_RESOURCE_EXHAUSTED, describe(),
         " could not allocate ", size, " bytes: ", reason);
  }

  const bool is_aligned = reinterpret_cast<uintptr_t>(data) % options.alignment == 0;
  const bool is_enough = allocated_bytes == 0 || allocated_bytes >= size;
  Ref<Storage> storage;
  if (is_aligned && is_enough) {
    storage = Ref<Storage>(new (std::nothrow) AllocatorStorage(thread, *this, data, size,
                                                               allocated_bytes, options.read_only));
  }
  if (!storage) {
    deallocate(data, request_size(size));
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

void Allocator::deallocate(void* data, size_t size) const {
  if (callbacks_.deallocate) callbacks_.deallocate(data, size, callbacks_.arg);
}

std::string Allocator::describe() const { return concat("allocator ", quoted(name_)); }

void Allocator::run(Thread& /*thread*/) {
  const std::unique_ptr<Allocator> self(this);
  if (callbacks_.destroy) callbacks_.destroy(callbacks_.arg);
}

}  // namespace tb
