// Exchanging tensors through the Arrow C data interface. Include Arrow's header for the structs.
#ifndef TENSORBUF_ARROW_H_
#define TENSORBUF_ARROW_H_

#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ArrowArray;
struct ArrowSchema;

enum {
  /// Copies where Arrow's form differs from the tensor's: bool, which Arrow packs into bits,
  /// strides that Arrow cannot express, and imported strings. Everything else is still shared.
  TB_ARROW_ALLOW_COPY = 0x100000,
  /// Exports strings as `large_string` instead of `large_binary`. They must be UTF-8.
  TB_ARROW_UTF8 = 0x200000
};

/// Fills the caller's two structs. Rank 1 gives a plain array. A higher rank gives an
/// `arrow.fixed_shape_tensor` with a row for each position on axis 0; the other axes may be
/// transposed. Without TB_ARROW_ALLOW_COPY, a bool of rank 1 gives `arrow.bool8`. Flags:
/// TB_ARROW_ALLOW_COPY, TB_ARROW_UTF8.
/// - Ownership: gives `*schema` and `*array`; the consumer releases each, on any thread.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_UNIMPLEMENTED for a
///   type that Arrow lacks; TB_CODE_OUT_OF_RANGE for a row of 2^31 elements or more;
///   TB_CODE_FAILED_PRECONDITION for rank 0, device memory, a quantized, sparse or dataless tensor,
///   strings that are not the UTF-8 that was asked for, or if it would have to copy and may not.
///   After any, both structs are zeroed, which counts as released.
/// - Blocks: for the bytes. Copies: only with TB_ARROW_ALLOW_COPY.
TB_Status TB_ToArrow(TB_Tensor tensor, uint32_t flags, struct ArrowSchema* schema,
                     struct ArrowArray* array);

/// Imports a plain array, nested fixed-size lists or an `arrow.fixed_shape_tensor` as a read-only
/// tensor. `binary`, `string` and their large forms give TB_STRING. Flags: TB_ARROW_ALLOW_COPY.
/// - Ownership: gives `*out`. After success it takes `*array`, whose `release` becomes NULL;
///   failure leaves it alone. `schema` stays the caller's.
/// - Errors: TB_CODE_UNIMPLEMENTED for other types; TB_CODE_FAILED_PRECONDITION for nulls, or if it
///   would have to copy and may not.
/// - Blocks: no. Copies: only with TB_ARROW_ALLOW_COPY.
TB_Status TB_FromArrow(const struct ArrowSchema* schema, struct ArrowArray* array, uint32_t flags,
                       TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
