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

/// The AllocationDescription of the root of a storage, or of a tensor's. Fails with
/// TB_CODE_FAILED_PRECONDITION for a dataless tensor.
TB_Status TB_FillAllocationDescription(TB_Handle storage_or_tensor, TB_Buffer* buffer);

/// The TensorDescription: type, shape and any allocation. Fails with TB_CODE_UNIMPLEMENTED for a
/// type that TensorFlow lacks.
TB_Status TB_FillTensorDescription(TB_Tensor tensor, TB_Buffer* buffer);

/// A TensorProto with a copy of the values, dense and row-major. It waits like TB_TensorRead. Fails
/// with TB_CODE_UNIMPLEMENTED for a type that TensorFlow lacks, TB_CODE_FAILED_PRECONDITION for a
/// quantized or dataless tensor, and TB_CODE_OUT_OF_RANGE if it would take 2 GiB or more.
TB_Status TB_ToTensorProto(TB_Tensor tensor, TB_Buffer* buffer);

/// Copies a TensorProto's values to a new tensor. A proto may leave out values, which then repeat
/// its last one; more than `max_implied_bytes` of those (0 for 256 MiB) is
/// TB_CODE_RESOURCE_EXHAUSTED. Fails with TB_CODE_DATA_LOSS if it is damaged or inconsistent, and
/// with TB_CODE_UNIMPLEMENTED for a type that tensorbuf cannot hold.
TB_Status TB_FromTensorProto(const void* data, size_t length, size_t max_implied_bytes,
                             TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
