// TensorFlow's protocol buffers, in their binary form.
//
// Each `buffer` must have NULL for `data`. It may be a TF_Buffer, and gets bytes of its own.
#ifndef TENSORBUF_PROTO_H_
#define TENSORBUF_PROTO_H_

#include <stddef.h>

#include "tensorbuf/buffer.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The AllocationDescription of the root of a storage, or of a tensor's.
/// - Ownership: gives `buffer` new bytes, with a deallocator.
/// - Errors: TB_CODE_FAILED_PRECONDITION for a dataless tensor.
/// - Blocks: no. Copies: no.
TB_Status TB_FillAllocationDescription(TB_Handle storage_or_tensor, TB_Buffer* buffer);

/// The TensorDescription: type, shape and any allocation.
/// - Ownership: gives `buffer` new bytes, with a deallocator.
/// - Errors: TB_CODE_UNIMPLEMENTED for a type that TensorFlow lacks.
/// - Blocks: no. Copies: no.
TB_Status TB_FillTensorDescription(TB_Tensor tensor, TB_Buffer* buffer);

/// A TensorProto with the values, dense and row-major.
/// - Ownership: gives `buffer` new bytes, with a deallocator.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_UNIMPLEMENTED for a
///   type that TensorFlow lacks; TB_CODE_FAILED_PRECONDITION for a quantized or dataless tensor, or
///   device memory; TB_CODE_OUT_OF_RANGE if it would take 2 GiB or more.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_ToTensorProto(TB_Tensor tensor, TB_Buffer* buffer);

/// Makes a tensor from a TensorProto. A proto may leave out values, which then repeat its last one.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_DATA_LOSS if it is damaged or inconsistent; TB_CODE_UNIMPLEMENTED for a type
///   that tensorbuf cannot hold; TB_CODE_RESOURCE_EXHAUSTED if it leaves out more than
///   `max_implied_bytes` (0 for 256 MiB).
/// - Blocks: no. Copies: yes.
TB_Status TB_FromTensorProto(const void* data, size_t length, size_t max_implied_bytes,
                             TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
