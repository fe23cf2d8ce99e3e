// TB_ReleaseQueue: getting lent memory back on a thread of the lender's choice, with no callback.
#ifndef TENSORBUF_RELEASE_QUEUE_H_
#define TENSORBUF_RELEASE_QUEUE_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes an empty queue. It holds one file descriptor.
TB_Status TB_NewReleaseQueue(TB_ReleaseQueue* out);

/// Wraps the caller's memory like TB_NewStorage. After success, `token` (any number) is queued once
/// when the last reference goes; after failure, never. Tokens that are left when the queue's last
/// handle is released are dropped. Flags: TB_MEMORY_READ_ONLY.
TB_Status TB_NewQueuedStorage(void* data, size_t size, TB_ReleaseQueue queue, uint64_t token,
                              uint32_t flags, TB_Storage* out);

/// A descriptor that polls readable while tokens are queued. It is lent until this handle is
/// released: do not read, write or close it.
int32_t TB_ReleaseQueueDescriptor(TB_ReleaseQueue queue);

/// Moves up to `capacity` tokens (at least 1), oldest first, to `tokens` and sets `*count`. Blocks
/// for up to `timeout_ns` until there is one: 0 does not wait, and a negative timeout is none.
/// Running out of time is a success with a count of 0. Fails with TB_CODE_CANCELLED if this handle
/// is released meanwhile, which is how to stop a draining thread.
TB_Status TB_DrainReleaseQueue(TB_ReleaseQueue queue, int64_t timeout_ns, uint64_t* tokens,
                               size_t capacity, size_t* count);

#ifdef __cplusplus
}
#endif

#endif
