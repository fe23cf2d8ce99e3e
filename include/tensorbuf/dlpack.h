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

/// Exports a tensor, flagged read-only if the handle is. The export always has strides, and
/// `byte_offset` is 0 except on devices whose `data` is not an address, such as OpenCL. An empty
/// one has NULL data.
/// - Ownership: gives `*out`, which holds a reference until the consumer calls its deleter, once,
///   on any thread.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_UNIMPLEMENTED for a
///   type that DLPack lacks; TB_CODE_FAILED_PRECONDITION for a quantized, sparse or dataless
///   tensor.
/// - Blocks: for the bytes. Copies: no.
TB_Status TB_ToDLPack(TB_Tensor tensor, struct DLManagedTensorVersioned** out);

/// Imports a tensor on any device. Vector lanes become a last axis; those of a 4- or 2-bit type
/// lengthen the last axis. One of the library's own exports gives a view of the exported bytes.
/// - Ownership: gives `*out`. After success it takes `managed`, and calls its deleter once,
///   perhaps before it returns. After failure it never does, even for another major version.
/// - Errors: TB_CODE_UNIMPLEMENTED for an unknown version, flag or type, and for 4- and 2-bit
///   elements that are padded or strided.
/// - Blocks: no. Copies: no.
TB_Status TB_FromDLPack(struct DLManagedTensorVersioned* managed, TB_Tensor* out);

/// TB_ToDLPack for consumers older than DLPack 1.0.
/// - Ownership: gives `*out`, as TB_ToDLPack does.
/// - Errors: any that TB_ToDLPack gives; TB_CODE_FAILED_PRECONDITION for a read-only handle, which
///   this struct cannot express.
/// - Blocks: for the bytes. Copies: no.
TB_Status TB_ToLegacyDLPack(TB_Tensor tensor, struct DLManagedTensor** out);

/// TB_FromDLPack for producers older than DLPack 1.0.
/// - Ownership: gives `*out`, and takes `managed` as TB_FromDLPack does.
/// - Errors: any that TB_FromDLPack gives.
/// - Blocks: no. Copies: no.
TB_Status TB_FromLegacyDLPack(struct DLManagedTensor* managed, TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
