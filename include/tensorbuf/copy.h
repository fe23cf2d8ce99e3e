// Copying and converting a tensor's values.
//
// Each call fails with TB_CODE_FAILED_PRECONDITION if it would write through a read-only handle or
// touch device memory. The library does not order calls that touch the same bytes at once.
#ifndef TENSORBUF_COPY_H_
#define TENSORBUF_COPY_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /// A value beyond the target type's range becomes its nearest finite value. So does infinity.
  TB_COPY_SATURATE = 0x10000
};

/// Copies values between tensors of equal shape: any strides, any two types, overlapping or not.
///
/// - To a float: one rounding, to nearest even. Overflow gives infinity, or NaN in a type without
///   it, as in ml_dtypes, unless `flags` has TB_COPY_SATURATE.
/// - Float to integer: rounds toward zero and always saturates; NaN gives 0.
/// - Integer to integer: keeps the low bits, unless `flags` has TB_COPY_SATURATE.
/// - To bool: true for all but zero. Complex to any type that is not complex is refused.
/// - Equal types: the bits are copied as they are, whatever the flags.
/// - TB_GGML_Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K and Q6_K are dequantized to float32 and then
///   converted. Any other conversion from or to a TB_GGML_* type is TB_CODE_UNIMPLEMENTED.
///
/// Where elements of `to` share an address, the last in row-major order wins.
TB_Status TB_CopyTensor(TB_Tensor to, TB_Tensor from, uint32_t flags);

/// A contiguous, writable copy in new memory, with the same name, converted as by TB_CopyTensor.
/// A `dtype` of 0 keeps the type.
TB_Status TB_CloneTensor(TB_Tensor tensor, int32_t dtype, uint32_t flags, TB_Tensor* out);

/// Copies the first `length` bytes, in row-major order, out of a tensor of any strides. They must
/// be whole elements or blocks. Fails with TB_CODE_OUT_OF_RANGE if `length` is over
/// TB_TensorByteSize.
TB_Status TB_TensorRead(TB_Tensor tensor, void* to, size_t length);

/// The same, into the tensor.
TB_Status TB_TensorWrite(TB_Tensor tensor, const void* from, size_t length);

#ifdef __cplusplus
}
#endif

#endif
