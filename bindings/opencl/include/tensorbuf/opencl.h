// A delegate for OpenCL 1.2 and later, in a library of its own: libtensorbuf_opencl.
//
// Its buffer handles are cl_mem references, cast through intptr_t; an empty storage's is NULL. Each
// copy comes after all that was enqueued before it, in an out-of-order queue too. OpenCL's errors
// are TB_CODE_RESOURCE_EXHAUSTED, TB_CODE_UNAVAILABLE, TB_CODE_INVALID_ARGUMENT or else
// TB_CODE_INTERNAL, with a message that names the call and the number. A copy that the buffer's
// CL_MEM_HOST_* flag forbids gives TB_CODE_FAILED_PRECONDITION.
#ifndef TENSORBUF_OPENCL_H_
#define TENSORBUF_OPENCL_H_

#include <CL/cl.h>
#include <stddef.h>
#include <stdint.h>
#include <tensorbuf/tensorbuf.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Makes a delegate that allocates in the context of `queue` and copies through it. With NULL it
/// makes its own queue, on the default device of the first platform that has one.
/// - Ownership: gives `*out`. It retains `queue`, which stays the caller's too.
/// - Errors: what OpenCL refused, as the nearest code; TB_CODE_UNAVAILABLE if there is no device.
/// - Blocks: with NULL, for the driver. Copies: no.
TB_Status TBCL_NewDelegate(cl_command_queue queue, TB_Delegate* out);

/// The delegate's queue. Ask it for the context and the device.
/// - Ownership: lends `*queue` while the delegate lives.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TBCL_DelegateQueue(TB_Delegate delegate, cl_command_queue* queue);

/// TB_NewDelegateStorage for all of a buffer of the delegate's context. The storage is read-only if
/// the buffer's flags let neither a kernel nor the host write.
/// - Ownership: gives `*out`. It retains `buffer`, which stays the caller's too.
/// - Errors: what OpenCL refused, as the nearest code.
/// - Blocks: no. Copies: no.
TB_Status TBCL_NewStorage(TB_Delegate delegate, cl_mem buffer, TB_Allocator allocator,
                          uint32_t flags, TB_Storage* out);

/// TB_TensorWaitForDeviceReady, giving a kernel's arguments: the buffer, and where element [0, 0,
/// ...] is in it, in bytes. `offset` may not be NULL.
/// - Ownership: lends `*buffer` until the tensor is released.
/// - Errors: any that TB_TensorWaitForDeviceReady gives; TB_CODE_FAILED_PRECONDITION for a write to
///   a CL_MEM_READ_ONLY buffer, or TB_ACCESS_READ of a CL_MEM_WRITE_ONLY one.
/// - Blocks: for the bytes, for up to `timeout_ns`. Copies: to the device, if that is out of date.
TB_Status TBCL_TensorBuffer(TB_Tensor tensor, TB_Delegate delegate, int32_t access,
                            int64_t timeout_ns, cl_mem* buffer, size_t* offset);

/// Gives the signal once the event has completed, or TB_CODE_INTERNAL if it ends in an error. The
/// event's queue is flushed. A pending event takes a thread until it ends.
/// - Ownership: nothing moves; both arguments may be released at once.
/// - Errors: what OpenCL refused, as the nearest code; TB_CODE_FAILED_PRECONDITION if the event has
///   ended and the signal was already given.
/// - Blocks: no. Copies: no.
TB_Status TBCL_SignalOnEvent(cl_event event, TB_Signal signal);

/// TBCL_SignalOnEvent for a new fence.
/// - Ownership: gives `*out`.
/// - Errors: what OpenCL refused, as the nearest code.
/// - Blocks: no. Copies: no.
TB_Status TBCL_FenceFromEvent(cl_event event, TB_Fence* out);

#ifdef __cplusplus
}
#endif

#endif
