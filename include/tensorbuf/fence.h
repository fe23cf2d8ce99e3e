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
TB_Status TB_NewFence(TB_Signal* signal, TB_Fence* fence);

/// Ends the fence with `result`: 0, or a status or bare code, whose message is copied. The signal
/// still needs its release. Fails with TB_CODE_FAILED_PRECONDITION if the fence is already done.
TB_Status TB_SignalFence(TB_Signal signal, TB_Status result);

/// 1 if the fence has succeeded or failed, and 0 while it is pending.
int32_t TB_FenceIsDone(TB_Fence fence);

/// Blocks until the fence is done, then succeeds, or fails with the fence's code and message. Fails
/// with TB_CODE_DEADLINE_EXCEEDED after `timeout_ns`: 0 does not wait, and a negative one is none.
TB_Status TB_WaitForFence(TB_Fence fence, int64_t timeout_ns);

/// A descriptor that polls readable once the fence is done. The first call opens it; a failure
/// gives -1. It is lent until this handle is released: do not read, write or close it.
TB_Status TB_FenceDescriptor(TB_Fence fence, int32_t* descriptor);

/// After success, `callback` gets the fence's result and `arg` once: before this call returns if
/// the fence is done, and otherwise on the thread that ends it, whichever handles are released by
/// then. The rules for a TB_Deallocator apply. `flags` is 0 or TB_MEMORY_KEEP_MODULE.
TB_Status TB_OnFenceDone(TB_Fence fence, void (*callback)(TB_Status result, void* arg), void* arg,
                         uint32_t flags);

#ifdef __cplusplus
}
#endif

#endif
