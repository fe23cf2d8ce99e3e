// TB_Fence: news that some work is done, or has failed. A TB_Signal gives that news, once.
#ifndef TENSORBUF_FENCE_H_
#define TENSORBUF_FENCE_H_

#include <stdint.h>

#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes a pending fence and its signal. If every handle to the signal is released first, the fence
/// fails with TB_CODE_ABORTED, so that nobody waits for ever.
/// - Ownership: gives `*signal` and `*fence`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_NewFence(TB_Signal* signal, TB_Fence* fence);

/// Ends the fence with `result`: 0, or a status or bare code, whose message is copied. The fence's
/// callbacks run inside this call.
/// - Ownership: nothing moves; the signal still needs its release.
/// - Errors: TB_CODE_FAILED_PRECONDITION if the fence is already done.
/// - Blocks: no. Copies: no.
TB_Status TB_SignalFence(TB_Signal signal, TB_Status result);

/// 1 if the fence has succeeded or failed, and 0 while it is pending.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_FenceIsDone(TB_Fence fence);

/// Succeeds once the fence has. To wait in an event loop, see TB_GetPollDescriptor.
/// - Ownership: nothing moves.
/// - Errors: the fence's code and message; TB_CODE_DEADLINE_EXCEEDED.
/// - Blocks: until the fence is done, for up to `timeout_ns`. Copies: no.
TB_Status TB_WaitForFence(TB_Fence fence, int64_t timeout_ns);

/// Has `callback` called with the fence's result and `arg`: before this call returns if the fence
/// is done, and otherwise on the thread that ends it, whichever handles are released by then. The
/// rules for a TB_Deallocator apply. `flags` is 0 or TB_MEMORY_KEEP_MODULE.
/// - Ownership: after success it takes `arg`, which `callback` gets once. After failure, never.
/// - Errors: that of TB_MEMORY_KEEP_MODULE.
/// - Blocks: no. Copies: no.
TB_Status TB_OnFenceDone(TB_Fence fence, void (*callback)(TB_Status result, void* arg), void* arg,
                         uint32_t flags);

/// Has `token` (any number) put in `queue` once the fence has succeeded or failed: before this call
/// returns if it is done, and otherwise whichever handles to the fence are released by then. So one
/// thread or event loop can watch any number of fences, with no callback. TB_DrainReleaseQueue
/// gives the token, and TB_WaitForFence then gives the result at once.
/// - Ownership: nothing moves.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_QueueOnFenceDone(TB_Fence fence, TB_ReleaseQueue queue, uint64_t token);

#ifdef __cplusplus
}
#endif

#endif
