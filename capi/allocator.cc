#include "tensorbuf/allocator.h"

#include "capi/internal/call.h"
#include "core/memory/allocator.h"
#include "core/memory/pool.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_NewAllocator(const TB_AllocatorSpec* spec, uint32_t flags,
                                    TB_Allocator* out) {
  return create(out, [&](const Call& /*call*/) {
    const TB_AllocatorSpec callbacks = read_struct(spec, "spec");
    non_null(callbacks.name, "spec->name");
    non_null(callbacks.allocate, "spec->allocate");
    const Flags given(flags, TB_MEMORY_KEEP_MODULE);
    return Ref(new Allocator(callbacks, given.has(TB_MEMORY_KEEP_MODULE)));
  });
}

TB_EXPORT TB_Status TB_NewPoolAllocator(size_t max_idle_bytes, TB_Allocator* out) {
  return create(out, [&](const Call& /*call*/) { return make_pool_allocator(max_idle_bytes); });
}
