#include "tensorbuf/release_queue.h"

#include "capi/internal/call.h"
#include "core/memory/release_queue.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_NewReleaseQueue(TB_ReleaseQueue* out) {
  return create(out, [](const Call& /*call*/) { return Ref(new ReleaseQueue); });
}

TB_EXPORT TB_Status TB_NewQueuedStorage(void* data, size_t size, TB_ReleaseQueue queue,
                                        uint64_t token, uint32_t flags, TB_Storage* out) {
  return create(out, [&](const Call& call) {
    const Flags given(flags, TB_MEMORY_READ_ONLY);
    return Pinned<ReleaseQueue>(call, queue, "queue")
        ->wrap(data, size, given.has(TB_MEMORY_READ_ONLY), token);
  });
}

TB_EXPORT TB_Status TB_DrainReleaseQueue(TB_ReleaseQueue queue, int64_t timeout_ns,
                                         uint64_t* tokens, size_t capacity, size_t* count) {
  if (count) *count = 0;
  return guard([&](const Call& call) {
    non_null(count, "count");
    const Pinned<ReleaseQueue> source(call, queue, "queue");
    if (capacity == 0) fail_argument("capacity is 0");
    *count = source->drain(array_argument(tokens, capacity, "tokens"), os::Deadline(timeout_ns),
                           [queue] { return !is_live(queue); });
  });
}
