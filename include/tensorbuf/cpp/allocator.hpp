// Allocators, and the totals of what is live.
#ifndef TENSORBUF_CPP_ALLOCATOR_HPP_
#define TENSORBUF_CPP_ALLOCATOR_HPP_

#include <cstddef>
#include <cstdint>

#include "tensorbuf/cpp/owner.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

inline TB_MemoryStats memory_stats() { return detail::fill<TB_MemoryStats>(TB_GetMemoryStats); }

class Allocator : public detail::Handle<Allocator, TB_KIND_ALLOCATOR> {
 public:
  Allocator() noexcept {}

  /// Sets `struct_size` itself.
  static Allocator create(TB_AllocatorSpec spec, uint32_t flags = 0) {
    spec.struct_size = sizeof spec;
    return detail::make<Allocator>(TB_NewAllocator, &spec, flags);
  }
  static Allocator pool(size_t max_idle_bytes) {
    return detail::make<Allocator>(TB_NewPoolAllocator, max_idle_bytes);
  }
};

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
