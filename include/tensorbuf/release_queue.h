// TB_ReleaseQueue: getting lent memory back on a thread of the lender's choice, with no callback.
// TB_QueueOnFenceDone has a fence's end reported in the same way.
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

/// Makes an empty queue. It holds one file descriptor, which TB_GetPollDescriptor lends.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_NewReleaseQueue(TB_ReleaseQueue* out);

/// Wraps the caller's memory like TB_NewStorage, with a token (any number) for a deallocator.
/// Tokens that are left when the queue's last handle is released are dropped. Flags:
/// TB_MEMORY_READ_ONLY.
/// - Ownership: gives `*out`. After success it borrows `data` until it queues `token`, once. After
///   failure, it never does.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_NewQueuedStorage(void* data, size_t size, TB_ReleaseQueue queue, uint64_t token,
                              uint32_t flags, TB_Storage* out);

/// Moves up to `capacity` tokens (at least 1), oldest first, to `tokens` and sets `*count`. Running
/// out of time is a success with a count of 0.
/// - Ownership: the memory of each storage whose token it gives is its lender's again.
/// - Errors: TB_CODE_CANCELLED if this handle is released meanwhile, which is how to stop a
///   draining thread.
/// - Blocks: until there is a token, for up to `timeout_ns`. Copies: no.
TB_Status TB_DrainReleaseQueue(TB_ReleaseQueue queue, int64_t timeout_ns, uint64_t* tokens,
                               size_t capacity, size_t* count);

#ifdef __cplusplus
}
#endif

#endif
