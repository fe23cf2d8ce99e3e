// The arguments that every allocating call shares.
#pragma once

#include "capi/internal/call.h"
#include "core/memory/allocator.h"

namespace tb::capi {

class Allocation {
 public:
  Allocation(const Call& call, TB_Allocator allocator, size_t alignment, uint32_t flags) {
    const Flags given(flags, TB_MEMORY_ZEROED | TB_MEMORY_READ_ONLY | TB_MEMORY_SHARED);
    if (allocator != 0) allocator_ = share(*Pinned<Allocator>(call, allocator, "allocator"));
    options_ = {allocator_.get(), alignment, given.has(TB_MEMORY_ZEROED),
                given.has(TB_MEMORY_READ_ONLY), given.has(TB_MEMORY_SHARED)};
  }

  const AllocateOptions& options() const { return options_; }

 private:
  Ref<Allocator> allocator_;
  AllocateOptions options_;
};

}  // namespace tb::capi
