// Handles: how every object but TB_Buffer is held, shared and released.
#ifndef TENSORBUF_HANDLE_H_
#define TENSORBUF_HANDLE_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// One owner's reference to an object: a number in [2^32, 2^53), or 0 for none. A process never
/// issues the same number twice, and every call checks it, so a released, forged or wrong-kind
/// handle gives an error. Any thread may use any handle.
///
/// A function that writes a handle to `out` gives it to the caller, who releases it. No function
/// but TB_Release and TB_ReleaseDeallocator takes a handle from its caller. A getter is a function
/// that returns its answer instead of a status: it answers -1 or NULL for a bad argument, never
/// blocks and never runs a callback.
typedef uint64_t TB_Handle;

typedef TB_Handle TB_Storage;
typedef TB_Handle TB_Tensor;
typedef TB_Handle TB_File;
typedef TB_Handle TB_Allocator;
typedef TB_Handle TB_ReleaseQueue;
typedef TB_Handle TB_Writer;
typedef TB_Handle TB_Arena;
typedef TB_Handle TB_Delegate;
typedef TB_Handle TB_Fence;
typedef TB_Handle TB_Signal;

/// What TB_HandleKind answers. Later releases may add kinds.
enum {
  TB_KIND_STORAGE = 1,
  TB_KIND_TENSOR = 2,
  TB_KIND_FILE = 3,
  TB_KIND_ALLOCATOR = 4,
  TB_KIND_RELEASE_QUEUE = 5,
  TB_KIND_WRITER = 6,
  TB_KIND_ARENA = 7,
  TB_KIND_DELEGATE = 8,
  TB_KIND_FENCE = 9,
  TB_KIND_SIGNAL = 10
};

/// Gives memory back to its owner. It runs once, on the thread that lets go last, with no lock of
/// the library held. It may call the library. It must not throw or leave by `longjmp`. Its
/// shared library stays loaded until it has returned.
typedef void (*TB_Deallocator)(void* data, size_t length, void* arg);

/// Gives a new handle to the same object, for another owner.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_Retain(TB_Handle handle, TB_Handle* out);

/// Like TB_Retain for a storage or tensor, but nothing can be written through the new handle, nor
/// through any view, storage, root or export reached from it.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_RetainReadOnly(TB_Handle handle, TB_Handle* out);

/// Ends a handle of any kind. The object goes when nothing else refers to it and no running call
/// uses it; its deallocator may run inside this call. Releasing 0 succeeds; releasing a handle
/// again fails and harms nothing.
/// - Ownership: takes `handle`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: for the disk, if it discards a writer's file. Copies: no.
TB_Status TB_Release(TB_Handle handle);

/// A TB_Deallocator that releases the handle in `arg` (cast through `uintptr_t`) and ignores the
/// rest. With it another runtime can own a tensor without calling into a managed language.
/// - Ownership: takes the handle in `arg`.
/// - Errors: none; a bad handle is ignored.
/// - Blocks: no. Copies: no.
void TB_ReleaseDeallocator(void* data, size_t length, void* arg);

/// The handle's TB_KIND_*.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_HandleKind(TB_Handle handle);

/// 1 if two storages or tensors are cut from the same root storage, otherwise 0.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_SharesRoot(TB_Handle first, TB_Handle second);

/// 1 if no other handle, view or export reaches the bytes of this storage or tensor, otherwise 0.
/// The library cannot see who else uses wrapped or imported memory, so check `owns_memory` too
/// before taking the bytes for something else.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_IsOnlyReference(TB_Handle handle);

/// Writes a one-line description for people, such as `tensor "w" float32[2, 3], 24 bytes, mapped,
/// read-only`. Like `snprintf`, it cuts the text to fit and returns the whole length without the
/// NUL; `out` may be NULL if `capacity` is 0. The wording may change between releases.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad argument, or if memory is short.
/// - Blocks: no. Copies: no.
int64_t TB_Describe(TB_Handle handle, char* out, size_t capacity);

/// A descriptor for an event loop. A fence's polls readable once the fence is done, and is opened
/// at the first call. A release queue's polls readable while tokens are queued. On Windows it is
/// the HANDLE of an event, which is signaled at those times.
/// - Ownership: lends `*descriptor` until this handle is released: do not read, write or close it.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
///   After a failure, `*descriptor` is -1.
/// - Blocks: no. Copies: no.
TB_Status TB_GetPollDescriptor(TB_Handle fence_or_queue, int32_t* descriptor);

/// For a runtime that makes its callbacks at run time, as the JVM and libffi do, to call as it
/// shuts down. Once `exit` has begun, the library then calls no deallocator, allocator, delegate or
/// fence callback that lies outside every shared library, so a static destructor may still release
/// what the runtime lent. What needs such a callback's answer fails with TB_CODE_UNAVAILABLE.
/// - Ownership: nothing moves.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_PrepareForExit(void);

#ifdef __cplusplus
}
#endif

#endif
