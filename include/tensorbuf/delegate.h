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
  int64_t buffer_handle;
  /// Valid until the copy is over. `copy_to` must not write there.
  void* host;
  /// Never 0.
  size_t size;
  /// The root storage, read-only and lent. Retaining it keeps `host` valid for longer.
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
TB_Status TB_NewDelegate(const TB_DelegateSpec* spec, uint32_t flags, TB_Delegate* out);

/// Fills `spec`, whose `struct_size` the caller has set, with what the delegate was made from, so
/// that a plugin can know its own by their callbacks. `name` is valid until the handle is released.
TB_Status TB_GetDelegateSpec(TB_Delegate delegate, TB_DelegateSpec* spec);

/// A storage for an existing buffer of `size` bytes, which count as the newest, or for a new buffer
/// if `buffer_handle` is TB_NO_BUFFER_HANDLE. The host side is allocated when it is first needed,
/// from `allocator` (0 for the default one). After failure an existing buffer is not freed. Fails
/// with the delegate's code, or TB_CODE_UNIMPLEMENTED if it cannot allocate. Flags:
/// TB_MEMORY_READ_ONLY.
TB_Status TB_NewDelegateStorage(TB_Delegate delegate, int64_t buffer_handle, size_t size,
                                TB_Allocator allocator, uint32_t flags, TB_Storage* out);

/// Gives a host storage, or a tensor's, an existing or a new buffer likewise, for the rest of its
/// life. The host's bytes count as the newest. Fails with TB_CODE_ALREADY_EXISTS if it has one, and
/// with TB_CODE_FAILED_PRECONDITION if the storage is only part of its root.
TB_Status TB_BindDelegate(TB_Handle storage_or_tensor, TB_Delegate delegate, int64_t buffer_handle);

/// A new handle to the tensor's delegate, or 0 if it has none.
TB_Status TB_TensorDelegate(TB_Tensor tensor, TB_Delegate* out);

/// The buffer handle, whatever the buffer holds, or TB_NO_BUFFER_HANDLE.
int64_t TB_TensorBufferHandle(TB_Tensor tensor);

/// Waits until the device may make a TB_ACCESS_*, bringing the buffer up to date if that needs it.
/// A write makes the host stale. Then gives the buffer handle, and where element [0, 0, ...] is in
/// that buffer, in bytes; either pointer may be NULL. The timeout is as for TB_WaitForFence, and a
/// copy that has begun goes on after it.
///
/// If other threads use the tensor during the device's work, call this on the view that
/// TB_TensorAttachFence gives. Fails with TB_CODE_FAILED_PRECONDITION unless the tensor is bound to
/// `delegate`, with TB_CODE_UNIMPLEMENTED if that lacks `copy_to`, or with a copy's or fence's
/// code.
TB_Status TB_TensorWaitForDeviceReady(TB_Tensor tensor, TB_Delegate delegate, int32_t access,
                                      int64_t timeout_ns, int64_t* buffer_handle, size_t* offset);

/// 1 if the delegate's buffer has newer bytes than the host, otherwise 0.
int32_t TB_TensorIsStale(TB_Tensor tensor);

/// Tells of a write to the buffer, all of which then counts as the newest. Fails with
/// TB_CODE_FAILED_PRECONDITION if the tensor is read-only or has no delegate.
TB_Status TB_TensorSetStale(TB_Tensor tensor);

#ifdef __cplusplus
}
#endif

#endif
