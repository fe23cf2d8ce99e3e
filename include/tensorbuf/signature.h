// Signatures: shapes in which some dims, or even the rank, are not fixed.
//
// A tensor gets its signature from its TB_TensorSpec. Without one, every dim is fixed.
#ifndef TENSORBUF_SIGNATURE_H_
#define TENSORBUF_SIGNATURE_H_

#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// For a dim, or a rank, that is not fixed.
enum { TB_UNKNOWN_DIM = -1, TB_UNKNOWN_RANK = -1 };

/// 1 if some shape fits both of these, otherwise 0. Either may have TB_UNKNOWN_DIM for dims, or
/// TB_UNKNOWN_RANK, and its dims are then not read.
/// - Ownership: nothing moves.
/// - Errors: -1 if either is no such shape.
/// - Blocks: no. Copies: no.
int32_t TB_ShapesAreCompatible(const int64_t* first, int32_t first_rank, const int64_t* second,
                               int32_t second_rank);

/// A writable, row-major tensor with other dims, in new memory, and otherwise described like
/// `tensor`, which stays as it is. It has the elements at the positions that both shapes have, and
/// the rest are zero (the zero point, or empty strings). With another rank, all are. A dataless
/// tensor gives a dataless one.
/// - Ownership: gives `*out`.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_FAILED_PRECONDITION for
///   a sparse tensor or device memory, for dims that are not whole TB_GGML_* blocks, or if it would
///   change a fixed dim or one that the quantization depends on.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_Resize(TB_Tensor tensor, const int64_t* dims, int32_t rank, TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
