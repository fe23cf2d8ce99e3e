// TB_Delegate: a second home for a storage's bytes, such as a buffer on a GPU.
//
// The library tracks which side is newer, and copies the whole root storage when the other side is
// needed: once, however many threads ask. If a copy fails, the side that it was for stays out of
// date, those who waited get the error (or else the next who asks does), and the use after that
// tries again.
#ifndef TENSORBUF_DELEGATE_H_
#define TENSORBUF_DELEGATE_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/readiness.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A buffer handle is any number from 0 up that the delegate chooses.
enum { TB_NO_BUFFER_HANDLE = -1 };

/// What a copy callback is asked to do. It lasts until the callback returns.
typedef struct TB_DelegateCopy {
  /// Set by the library. Later releases may add fields.
  size_t struct_size;
  /// The delegate's side of the copy.
  int64_t buffer_handle;
  /// Valid until the copy is over. `copy_to` must not write there.
  void* host;
  /// Never 0.
  size_t size;
  /// The root storage, read-only and lent. Retaining it keeps `host` valid for longer. Do not ask
  /// it for the bytes: that can wait for this very copy.
  TB_Storage storage;
  /// To finish later, the callback sets this to a fence and returns 0. The library releases that
  /// handle, and keeps both sides alive until the fence is done.
  TB_Fence pending;
} TB_DelegateCopy;

/// The callbacks may run on any thread, several at once, and may call the library. They must not
/// throw or leave by `longjmp`. Those with a status return 0, TB_NewStatus(...) or a bare code. A
/// call from a copy callback that would have to wait for that same copy fails with
/// TB_CODE_FAILED_PRECONDITION.
typedef struct TB_DelegateSpec {
  /// `sizeof(TB_DelegateSpec)`. Fields past this size count as zero.
  size_t struct_size;
  /// Shown in descriptions and errors. Required; copied.
  const char* name;
  /// Sets `*buffer_handle` to a new buffer of `size` bytes, which may be 0. May be NULL.
  TB_Status (*allocate)(size_t size, void* arg, int64_t* buffer_handle);
  /// Copies the buffer to the host. Required.
  TB_Status (*copy_from)(TB_DelegateCopy* copy, void* arg);
  /// Copies the host's bytes to the buffer. May be NULL.
  TB_Status (*copy_to)(TB_DelegateCopy* copy, void* arg);
  /// Gets each bound buffer once, new or existing, after its storage has gone. May be NULL.
  void (*free_buffer)(int64_t buffer_handle, void* arg);
  /// Runs once, when the delegate's handles and all its storages are gone. May be NULL.
  void (*destroy)(void* arg);
  /// Passed to each callback.
  void* arg;
} TB_DelegateSpec;

/// Makes a delegate. Its storages keep it alive. `flags` is 0 or TB_MEMORY_KEEP_MODULE.
/// - Ownership: gives `*out`. After success it takes `spec->arg`, for `destroy`.
/// - Errors: that of TB_MEMORY_KEEP_MODULE.
/// - Blocks: no. Copies: no.
TB_Status TB_NewDelegate(const TB_DelegateSpec* spec, uint32_t flags, TB_Delegate* out);

/// Fills `spec`, whose `struct_size` the caller has set, with what the delegate was made from, so
/// that a plugin can know its own by their callbacks.
/// - Ownership: lends `spec->name` and `spec->arg` until this handle is released.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_GetDelegateSpec(TB_Delegate delegate, TB_DelegateSpec* spec);

/// A storage for an existing buffer of `size` bytes, which count as the newest, or for a new buffer
/// if `buffer_handle` is TB_NO_BUFFER_HANDLE. The host side is allocated when it is first needed,
/// from `allocator` (0 for the default one), and is zeroed unless a copy fills it. Flags:
/// TB_MEMORY_READ_ONLY.
/// - Ownership: gives `*out`. After success it takes an existing buffer, for `free_buffer`.
/// - Errors: what the delegate's callback returned; TB_CODE_UNIMPLEMENTED if it has no `allocate`
///   and needs one.
/// - Blocks: no. Copies: no.
TB_Status TB_NewDelegateStorage(TB_Delegate delegate, int64_t buffer_handle, size_t size,
                                TB_Allocator allocator, uint32_t flags, TB_Storage* out);

/// Gives a host storage, or a tensor's, a buffer for the rest of its life: an existing one, or a
/// new one if `buffer_handle` is TB_NO_BUFFER_HANDLE. The host's bytes count as the newest.
/// - Ownership: after success it takes an existing buffer, for `free_buffer`.
/// - Errors: what the delegate's callback returned; TB_CODE_UNIMPLEMENTED if it has no `allocate`
///   and needs one; TB_CODE_ALREADY_EXISTS if the storage has a buffer; TB_CODE_FAILED_PRECONDITION
///   if it is only part of its root, or is not host memory.
/// - Blocks: no. Copies: no.
TB_Status TB_BindDelegate(TB_Handle storage_or_tensor, TB_Delegate delegate, int64_t buffer_handle);

/// The tensor's delegate, or 0 if it has none.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_TensorDelegate(TB_Tensor tensor, TB_Delegate* out);

/// The buffer handle, whatever the buffer holds.
/// - Ownership: lends the buffer until this handle is released.
/// - Errors: TB_NO_BUFFER_HANDLE (-1) for a bad handle, or if the tensor has no delegate.
/// - Blocks: no. Copies: no.
int64_t TB_TensorBufferHandle(TB_Tensor tensor);

/// Waits until the device may make a TB_ACCESS_*, bringing the buffer up to date if that needs it.
/// A write makes the host stale. Then gives the buffer handle, and where element [0, 0, ...] is in
/// that buffer, in bytes; either pointer may be NULL. A copy that has begun goes on after a
/// timeout.
///
/// If other threads use the tensor during the device's work, call this on the view that
/// TB_TensorAttachFence gives.
///
/// - Ownership: lends the buffer until this handle is released.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_DEADLINE_EXCEEDED;
///   TB_CODE_FAILED_PRECONDITION unless the tensor is bound to `delegate`, or for a write through a
///   read-only handle; TB_CODE_UNIMPLEMENTED if the delegate has no `copy_to` and needs one. After
///   any, `*buffer_handle` is TB_NO_BUFFER_HANDLE.
/// - Blocks: for the bytes, for up to `timeout_ns`. Copies: to the device, if that is out of date.
TB_Status TB_TensorWaitForDeviceReady(TB_Tensor tensor, TB_Delegate delegate, int32_t access,
                                      int64_t timeout_ns, int64_t* buffer_handle, size_t* offset);

/// 1 if the delegate's buffer has newer bytes than the host, otherwise 0.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_TensorIsStale(TB_Tensor tensor);

/// Tells of a write to the buffer, all of which then counts as the newest.
/// - Ownership: nothing moves.
/// - Errors: TB_CODE_FAILED_PRECONDITION if the tensor is read-only or has no delegate.
/// - Blocks: no. Copies: no.
TB_Status TB_TensorSetStale(TB_Tensor tensor);

#ifdef __cplusplus
}
#endif

#endif
