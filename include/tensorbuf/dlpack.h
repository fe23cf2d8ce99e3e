// Exchanging tensors through DLPack, with no copy. Include DLPack's own header for the structs.
#ifndef TENSORBUF_DLPACK_H_
#define TENSORBUF_DLPACK_H_

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/// Exports a tensor, flagged read-only if the handle is. The export holds its own reference until
/// the consumer calls its deleter, once, on any thread. It always has strides, and `byte_offset` is
/// 0 except on devices whose `data` is not an address, such as OpenCL. An empty one has NULL data.
/// It waits like TB_TensorRead. Fails with TB_CODE_UNIMPLEMENTED for a type that DLPack lacks, and
/// with TB_CODE_FAILED_PRECONDITION for a quantized, sparse or dataless tensor.
TB_Status TB_ToDLPack(TB_Tensor tensor, struct DLManagedTensorVersioned** out);

/// Imports a tensor on any device. After success its deleter is called once, when the last
/// reference goes; after failure, never, even for another major version. Vector lanes become a last
/// axis. Fails with TB_CODE_UNIMPLEMENTED for an unknown version, flag or type, and for 4- and
/// 2-bit elements that are padded or strided.
TB_Status TB_FromDLPack(struct DLManagedTensorVersioned* managed, TB_Tensor* out);

/// TB_ToDLPack for consumers older than DLPack 1.0. That struct cannot say read-only, so a
/// read-only handle fails with TB_CODE_FAILED_PRECONDITION.
TB_Status TB_ToLegacyDLPack(TB_Tensor tensor, struct DLManagedTensor** out);

/// TB_FromDLPack for producers older than DLPack 1.0.
TB_Status TB_FromLegacyDLPack(struct DLManagedTensor* managed, TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
