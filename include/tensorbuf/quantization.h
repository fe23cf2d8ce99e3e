// Quantized tensors: integers that stand for `scale * (integer - zero_point)`.
//
// The copies of tensorbuf/copy.h quantize and dequantize. A view carries the parameters, moving or
// cutting them as needed, or fails with TB_CODE_FAILED_PRECONDITION. So does an export that would
// drop them; TB_RawView gives the plain integers.
#ifndef TENSORBUF_QUANTIZATION_H_
#define TENSORBUF_QUANTIZATION_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// One of three forms:
/// - Per tensor: `count` is 1 and `block_size` is 0. `axis` is ignored, and described as 0.
/// - Per channel: `count` is the dim of `axis`, and `block_size` is 0.
/// - Blockwise: `block_size` neighbours along `axis` share parameters; the last block may be short.
///   The parameters are row-major in the tensor's shape, with the number of blocks for that dim.
typedef struct TB_Quantization {
  /// `sizeof(TB_Quantization)`. Fields past this size count as zero.
  size_t struct_size;
  /// Each is finite. To quantize values, and not only dequantize them, each must be positive.
  const float* scales;
  /// NULL means zeros; describing never gives that. To quantize values, each must be in the range
  /// of the tensor's type.
  const int64_t* zero_points;
  /// The number of scales, and of zero points.
  size_t count;
  /// 0 unless it is blockwise.
  int64_t block_size;
  /// A negative axis counts from the end; describing never gives one.
  int32_t axis;
  /// Always 0.
  uint32_t reserved;
} TB_Quantization;

/// A view of a tensor's integers under a copy of these parameters, in place of any that it has. No
/// value is converted: to requantize, copy to a tensor that has other parameters.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_WithQuantization(TB_Tensor tensor, const TB_Quantization* quantization,
                              TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
