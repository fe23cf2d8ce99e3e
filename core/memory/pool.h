// Keeping released blocks for reuse.
#pragma once

#include <cstddef>
#include <list>
#include <map>

#include "core/memory/allocator.h"
#include "core/os/huge_pages.h"

namespace tb {

class Pool {
 public:
  // Past this cap, the blocks that have been idle longest are freed.
  explicit Pool(size_t max_idle_bytes) : max_idle_bytes_(max_idle_bytes) {}

  size_t capacity_for(size_t size) const;
  size_t idle_bytes() const;

  // Null if memory is short even with no block idle.
  os::Block take(size_t size, size_t alignment) noexcept;
  // With the size and alignment that it was taken with.
  void give_back(os::Block block, size_t size, size_t alignment) noexcept;

 private:
  struct Kind {
    size_t capacity, alignment;
    auto operator<=>(const Kind&) const = default;
  };

  // Not kept in the block itself, where a leak checker would not look once it is poisoned.
  struct Idle {
    os::Block block;
    Kind kind;
  };

  os::Block take_idle(Kind kind) noexcept;
  void keep(os::Block block, Kind kind);
  void trim(size_t wanted_bytes) noexcept;

  const size_t max_idle_bytes_;
  size_t idle_bytes_ = 0;
  // Oldest first, both in the list and among the map's equal keys.
  std::list<Idle> by_age_;
  std::multimap<Kind, std::list<Idle>::iterator> by_kind_;
};

// An allocator over a pool of its own.
Ref<Allocator> make_pool_allocator(size_t max_idle_bytes);

}  // namespace tb
