// A delegate for OpenCL 1.2 and later, in a library of its own: libtensorbuf_opencl.
//
// Its buffer handles are cl_mem references, cast through intptr_t; an empty storage's is NULL. Each
// copy comes after all that was enqueued before it, in an out-of-order queue too. An OpenCL error
// becomes a status that names the call and the number.
#ifndef TENSORBUF_OPENCL_H_
#define TENSORBUF_OPENCL_H_

#include <CL/cl.h>
#include <stddef.h>
#include <stdint.h>
#include <tensorbuf/tensorbuf.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Makes a delegate that allocates in the context of `queue` and copies through it. It retains the
/// queue. With NULL it makes its own, on the default device of the first platform that has one, or
/// fails with TB_CODE_UNAVAILABLE.
TB_Status TBCL_NewDelegate(cl_command_queue queue, TB_Delegate* out);

/// The queue, which is lent while the delegate lives. Ask it for the context and the device.
TB_Status TBCL_DelegateQueue(TB_Delegate delegate, cl_command_queue* queue);

/// TB_NewDelegateStorage for all of a buffer of the delegate's context, which it retains.
TB_Status TBCL_NewStorage(TB_Delegate delegate, cl_mem buffer, TB_Allocator allocator,
                          uint32_t flags, TB_Storage* out);

/// TB_TensorWaitForDeviceReady, giving a kernel's arguments: the buffer, which is lent until the
/// tensor is released, and where element [0, 0, ...] is in it, in bytes. `offset` may not be NULL.
TB_Status TBCL_TensorBuffer(TB_Tensor tensor, TB_Delegate delegate, int32_t access,
                            int64_t timeout_ns, cl_mem* buffer, size_t* offset);

/// Gives the signal once the event has completed, or TB_CODE_INTERNAL if it ends in an error. The
/// event's queue is flushed. Both arguments stay the caller's, and may be released at once.
TB_Status TBCL_SignalOnEvent(cl_event event, TB_Signal signal);

/// The same for a new fence.
TB_Status TBCL_FenceFromEvent(cl_event event, TB_Fence* out);

#ifdef __cplusplus
}
#endif

#endif
