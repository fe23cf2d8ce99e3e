#include "core/memory/heap_storage.h"

#include <utility>

namespace tb {
namespace {

class SeparateStorage final : public Storage {
 public:
  SeparateStorage(Thread& thread, const std::byte* data, size_t size, bool read_only,
                  os::Block block, size_t block_size)
      : Storage(thread, Counter::kAllocatedBytes,
                {reinterpret_cast<uintptr_t>(data), static_cast<int64_t>(size),
                 TB_ALLOCATION_DYNAMIC, read_only}),
        block_(std::move(block)),
        block_size_(block_size) {}

  int64_t allocated_bytes() const override { return static_cast<int64_t>(block_size_); }
  const char* allocator_name() const override { return kDefaultAllocatorName; }

 private:
  void destroy(Thread& thread) noexcept override {
    retire(thread, Counter::kAllocatedBytes);
    delete this;
  }

  os::Block block_;
  size_t block_size_;
};

}  // namespace

Ref<Storage> allocate_separate_storage(Thread& thread, size_t size, size_t alignment, bool zeroed,
                                       bool read_only) {
  // calloc takes no alignment. Other blocks end with the bytes, where checkers see any overrun.
  const size_t slack = zeroed ? alignment : 0;
  os::Block block =
      zeroed ? os::allocate_zeroed_block(size + slack) : os::allocate_block(size, alignment);
  if (!block) fail_allocation(size, alignment);
  const size_t skip = -reinterpret_cast<uintptr_t>(block.get()) % alignment;
  const std::byte* data = block.get() + skip;
  poison(data + size, slack - skip);
  return Ref<Storage>(
      new SeparateStorage(thread, data, size, read_only, std::move(block), size + slack));
}

}  // namespace tb
