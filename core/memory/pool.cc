#include "core/memory/pool.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "core/base/lock.h"
#include "core/base/status.h"
#include "core/port/sanitizer.h"

namespace tb {
namespace {

TB_Status allocate(size_t size, size_t alignment, void* arg, void** data, size_t* allocated_bytes) {
  Pool& pool = *static_cast<Pool*>(arg);
  *data = pool.take(size, alignment).release();
  *allocated_bytes = pool.capacity_for(size);
  return *data ? 0 : new_status(TB_CODE_RESOURCE_EXHAUSTED, {"out of memory"});
}

void deallocate(void* data, size_t size, size_t alignment, void* arg) {
  static_cast<Pool*>(arg)->give_back(os::Block(static_cast<std::byte*>(data)), size, alignment);
}

void destroy(void* arg) { delete static_cast<Pool*>(arg); }

}  // namespace

// Eight steps to each doubling let similar sizes share blocks. Rounding never makes a block too
// large to keep.
size_t Pool::capacity_for(size_t size) const {
  const size_t step = std::max(std::bit_floor(size) / 8, kMinAlignment);
  return std::max(size, std::min((size + step - 1) & -step, max_idle_bytes_));
}

size_t Pool::idle_bytes() const {
  const Locked locked(Lock::kPools);
  return idle_bytes_;
}

os::Block Pool::take(size_t size, size_t alignment) noexcept {
  const Kind kind{capacity_for(size), alignment};
  os::Block block = take_idle(kind);
  if (!block) block = os::allocate_block(kind.capacity, alignment);
  if (!block) {
    trim(0);
    block = os::allocate_block(kind.capacity, alignment);
  }
  if (block) {
    unpoison(block.get(), size);
    poison(block.get() + size, kind.capacity - size);
  }
  return block;
}

void Pool::give_back(os::Block block, size_t size, size_t alignment) noexcept {
  const Kind kind{capacity_for(size), alignment};
  if (kind.capacity > max_idle_bytes_) return;
  poison(block.get(), size);
  try {
    keep(std::move(block), kind);
  } catch (const std::bad_alloc&) {
    return;  // the block was freed instead
  }
  trim(max_idle_bytes_);
}

// The newest, which is the likeliest to be in a cache.
os::Block Pool::take_idle(Kind kind) noexcept {
  const Locked locked(Lock::kPools);
  auto [first, entry] = by_kind_.equal_range(kind);
  if (first == entry) return nullptr;
  os::Block block = std::move((--entry)->second->block);
  by_age_.erase(entry->second);
  by_kind_.erase(entry);
  idle_bytes_ -= kind.capacity;
  return block;
}

void Pool::keep(os::Block block, Kind kind) {
  std::list<Idle> added;
  added.push_back({std::move(block), kind});
  const Locked locked(Lock::kPools);
  by_kind_.emplace(kind, added.begin());
  by_age_.splice(by_age_.end(), added);
  idle_bytes_ += kind.capacity;
}

void Pool::trim(size_t wanted_bytes) noexcept {
  std::list<Idle> evicted;  // freed once the lock is released, since unmapping is slow
  const Locked locked(Lock::kPools);
  while (idle_bytes_ > wanted_bytes) {
    const Kind kind = by_age_.front().kind;
    by_kind_.erase(by_kind_.lower_bound(kind));
    evicted.splice(evicted.end(), by_age_, by_age_.begin());
    idle_bytes_ -= kind.capacity;
  }
}

Ref<Allocator> make_pool_allocator(size_t max_idle_bytes) {
  auto pool = std::make_unique<Pool>(max_idle_bytes);
  const TB_AllocatorSpec spec{sizeof spec, "pool", allocate, deallocate, destroy, pool.get()};
  Ref allocator(new Allocator(spec, false));
  pool.release();  // NOLINT(bugprone-unused-return-value): the allocator destroys it
  return allocator;
}

}  // namespace tb
