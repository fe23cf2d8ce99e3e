// Views: new tensors over the same bytes.
//
// A view never copies or waits. It keeps the bytes alive, and keeps its source's name, device,
// quantization, and read-only and variable states. It keeps the signature too, unless it reshapes,
// broadcasts or bitcasts. A view of a dataless tensor is row-major. For any other strides, use
// TB_NewTensorFromSpec.
//
// These views fail with TB_CODE_FAILED_PRECONDITION:
// - of a 4- or 2-bit tensor, one that is not contiguous or does not start on a byte;
// - one that breaks up or repeats the blocks of a TB_GGML_* type or of a quantization;
// - a reshape that does not keep a quantized axis whole, with as many elements after it;
// - of a sparse tensor, one in another shape.
#ifndef TENSORBUF_VIEW_H_
#define TENSORBUF_VIEW_H_

#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The same elements in row-major order under other dims, of which one may be -1 to be worked out.
/// Fails with TB_CODE_FAILED_PRECONDITION if the strides cannot express that without a copy.
TB_Status TB_Reshape(TB_Tensor tensor, const int64_t* dims, int32_t rank, TB_Tensor* out);

/// Axis i of the view is axis `axes[i]` of the tensor, as in NumPy: a negative axis counts from the
/// end, and NULL reverses the axes. `rank` is the tensor's rank; with NULL it may also be 0.
TB_Status TB_Transpose(TB_Tensor tensor, const int32_t* axes, int32_t rank, TB_Tensor* out);

/// `count` positions along an axis in [0, rank): `start`, `start + step` and so on. `step` may be
/// negative, but not 0. Nothing is clamped: a position outside the axis is TB_CODE_OUT_OF_RANGE.
/// With a count of 0, `start` may also be the axis's size.
TB_Status TB_Slice(TB_Tensor tensor, int32_t axis, int64_t start, int64_t count, int64_t step,
                   TB_Tensor* out);

/// Picks one position along an axis in [0, rank) and drops the axis. Fails with
/// TB_CODE_OUT_OF_RANGE.
TB_Status TB_Index(TB_Tensor tensor, int32_t axis, int64_t index, TB_Tensor* out);

/// Repeats the tensor to fill `dims`, by NumPy's rule. The view is read-only.
TB_Status TB_Broadcast(TB_Tensor tensor, const int64_t* dims, int32_t rank, TB_Tensor* out);

/// The same bits as another type. If the element size differs, the last axis grows or shrinks to
/// match: it must be contiguous, and it and the other strides must come to whole elements, or the
/// call fails with TB_CODE_FAILED_PRECONDITION. So does a quantized, sparse or string tensor.
TB_Status TB_Bitcast(TB_Tensor tensor, int32_t dtype, TB_Tensor* out);

/// The same tensor under a copy of `name`; NULL or "" for none.
TB_Status TB_Rename(TB_Tensor tensor, const char* name, TB_Tensor* out);

/// What is stored, as a plain tensor: the integers of a quantized one, the stored values of a
/// sparse one along one axis, or the offsets and room of a string one as TB_UINT8.
TB_Status TB_RawView(TB_Tensor tensor, TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
