// Arenas and their plans.
#ifndef TENSORBUF_CPP_ARENA_HPP_
#define TENSORBUF_CPP_ARENA_HPP_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tensorbuf/cpp/description.hpp"
#include "tensorbuf/cpp/storage.hpp"
#include "tensorbuf/cpp/tensor.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

/// A request for bytes that are in use from one step to another, both included.
inline TB_ArenaRequest transient(size_t size, int64_t first_use, int64_t last_use,
                                 size_t alignment = 0) {
  return {size, alignment, first_use, last_use, 0, 0};
}

/// A request for bytes that are never overlaid.
inline TB_ArenaRequest persistent(size_t size, size_t alignment = 0) {
  return {size, alignment, 0, 0, TB_ARENA_PERSISTENT, 0};
}

struct ArenaPlan {
  std::vector<size_t> offsets;
  size_t size;
};

inline ArenaPlan plan_arena(const std::vector<TB_ArenaRequest>& requests) {
  ArenaPlan plan{std::vector<size_t>(requests.size()), 0};
  check(TB_PlanArena(requests.data(), requests.size(), plan.offsets.data(), &plan.size));
  return plan;
}

class Arena : public detail::Handle<Arena, TB_KIND_ARENA> {
 public:
  Arena() noexcept {}

  static Arena create(const std::vector<TB_ArenaRequest>& requests, const Allocator& allocator = {},
                      uint32_t flags = 0) {
    return detail::make<Arena>(TB_NewArena, requests.data(), requests.size(), allocator.handle(),
                               flags);
  }

  int64_t size() const noexcept { return TB_ArenaSize(handle()); }
  int64_t offset(int64_t index) const noexcept { return TB_ArenaOffset(handle(), index); }
  Tensor tensor(int64_t index, const Description& description) const {
    return detail::make<Tensor>(TB_NewArenaTensor, handle(), index,
                                detail::SpecOf(description).get());
  }
};

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
