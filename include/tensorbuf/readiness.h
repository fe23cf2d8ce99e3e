// When a tensor's bytes may be used, and whether they have changed.
//
// All of this belongs to the root storage, so every view agrees. Pointer getters never block: they
// answer NULL while the host's bytes are stale or pending. Calls that read, write, copy, save or
// export wait by themselves, with no timeout. To bound that wait, use TB_TensorWaitForAccess first.
// To get a pointer, use TB_TensorWaitForReadReady and TB_TensorWaitForWriteReady, of
// tensorbuf/tensor.h.
#ifndef TENSORBUF_READINESS_H_
#define TENSORBUF_READINESS_H_

#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// What some work does with the bytes.
enum {
  TB_ACCESS_READ = 1,
  /// Changes some of the bytes, and may read them.
  TB_ACCESS_WRITE = 2,
  /// Replaces all of the tensor's bytes without reading them, so they need not be fetched first.
  TB_ACCESS_OVERWRITE = 3
};

/// Announces work on the bytes that lasts until `fence` is done, and keeps them alive until then.
/// Others' reads wait for a pending write, and their writes wait for a pending read too.
/// `access` is a TB_ACCESS_*.
///
/// `out`, which may be NULL, gets the worker's own view, read-only for TB_ACCESS_READ. Until the
/// fence is done, that view and those made from it wait only for other fences' work that was
/// announced earlier, or through them. Fences nest in that way at most 64 deep.
///
/// Calls on the view tell the library which side the worker writes. So does TB_TensorSetStale on
/// any handle, once the work ahead is over. Without either, it assumes the host, unless that is
/// stale and the access is not an overwrite of the whole root.
///
/// If a write's fence fails, its error goes to whoever needs the bytes after it, until all of the
/// root is overwritten, or TB_TensorSetChanged or TB_TensorSetStale accepts them as they are.
///
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_FAILED_PRECONDITION for a dataless tensor, or a write through a read-only
///   handle.
/// - Blocks: no. Copies: no.
TB_Status TB_TensorAttachFence(TB_Tensor tensor, TB_Fence fence, int32_t access, TB_Tensor* out);

/// Makes the wait that a copy would for a TB_ACCESS_* on the host. Unlike
/// TB_TensorWaitForWriteReady it announces no write, so it serves to put a timeout before any call
/// that blocks for the bytes.
/// - Ownership: nothing moves.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_DEADLINE_EXCEEDED;
///   TB_CODE_FAILED_PRECONDITION for a write through a read-only handle.
/// - Blocks: for the bytes, for up to `timeout_ns`. Copies: no.
TB_Status TB_TensorWaitForAccess(TB_Tensor tensor, int32_t access, int64_t timeout_ns);

/// The address of a number that is 0 while every tensor's bytes in the process are ready on the
/// host. A binding may then read through a pointer that it got earlier, with no call. Load it
/// atomically.
/// - Ownership: the number is never freed.
/// - Errors: none.
/// - Blocks: no. Copies: no.
const int64_t* TB_UnreadyCountAddress(void);

/// A number that starts at 0, and grows with each write that the library makes or is told of.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int64_t TB_TensorVersion(TB_Tensor tensor);

/// 1 if the bytes are new, or their version has grown, since the flag was last cleared; else 0.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_TensorHasChanged(TB_Tensor tensor);

/// 0 clears the flag. 1 tells of a write that the library could not see: through an old pointer, an
/// export or another process. The host's bytes then count as the newest, unless they are stale.
/// A read-only handle may tell of one too.
/// - Ownership: nothing moves.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_TensorSetChanged(TB_Tensor tensor, int32_t changed);

#ifdef __cplusplus
}
#endif

#endif
