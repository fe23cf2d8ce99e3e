// Picking rows by their indices, and joining tensors into a batch.
//
// Values are converted on their way, as by TB_CopyTensor, from a source of any kind. A `dtype` of 0
// keeps the source's type, but gives float32 for a quantized or TB_GGML_* one. A new tensor is
// dense and contiguous, with no name or signature. A caller's own may have any strides, and may
// overlap the sources. A call that refuses its arguments has written nothing.
#ifndef TENSORBUF_BATCH_H_
#define TENSORBUF_BATCH_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A new tensor of the slices of `from` at `indices` along `axis`, as NumPy's `take` gives it: the
/// dims of `indices` stand in the place of that axis. They are integers of any type, and a negative
/// one counts from the end. Flags: TB_COPY_SATURATE and TB_COPY_TIES_AWAY.
/// - Ownership: gives `*out`.
/// - Errors: any that TB_CopyTensor gives; TB_CODE_OUT_OF_RANGE, naming the first bad index.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_Take(TB_Tensor from, int32_t axis, TB_Tensor indices, int32_t dtype, uint32_t flags,
                  TB_Tensor* out);

/// TB_Take into `to`, which has the result's shape.
/// - Ownership: nothing moves.
/// - Errors: any that TB_Take gives.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_TakeInto(TB_Tensor to, TB_Tensor from, int32_t axis, TB_Tensor indices,
                      uint32_t flags);

/// A new tensor of one or more `tensors`, one after another along `axis`. They have one rank, and
/// one type unless `dtype` is given. If `padding` is 0, their other dims must be equal. Otherwise
/// it has one element, and a tensor that is shorter than the longest along another axis is followed
/// by that. Flags: TB_COPY_SATURATE, TB_COPY_TIES_AWAY and TB_CONCATENATE_STACK.
/// - Ownership: gives `*out`.
/// - Errors: any that TB_CopyTensor gives.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_Concatenate(const TB_Tensor* tensors, size_t count, int32_t axis, TB_Tensor padding,
                         int32_t dtype, uint32_t flags, TB_Tensor* out);

/// TB_Concatenate into `to`, which has the result's shape. With `padding` it may be longer along
/// the other axes, and the rest is padded too.
/// - Ownership: nothing moves.
/// - Errors: any that TB_Concatenate gives.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_ConcatenateInto(TB_Tensor to, const TB_Tensor* tensors, size_t count, int32_t axis,
                             TB_Tensor padding, uint32_t flags);

#ifdef __cplusplus
}
#endif

#endif
