// To and from TensorFlow Lite's and LiteRT's TfLiteTensor.
#ifndef TENSORBUF_BRIDGES_TFLITE_HPP_
#define TENSORBUF_BRIDGES_TFLITE_HPP_

#include <tensorflow/lite/c/common.h>

#include "tensorbuf/bridges/shared.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

/// A tensor over an interpreter's bytes, with their name and quantization, to read an output or to
/// `copy_from` into an input. It is valid until the interpreter reallocates them. Strings are
/// copied.
inline Tensor from_tflite(const TfLiteTensor& theirs) {
  if (!theirs.dims || theirs.sparsity || theirs.data_is_stale ||
      (!theirs.data.raw && theirs.bytes > 0))
    throw Error(TB_CODE_FAILED_PRECONDITION, "the TfLiteTensor is sparse, stale or not allocated");
  Description description{detail::own_type(theirs.type, TB_SYSTEM_TFLITE),
                          Dims(theirs.dims->data, theirs.dims->data + theirs.dims->size),
                          theirs.name ? theirs.name : ""};
  if (description.dtype == TB_STRING)
    return Tensor::from_tflite_strings(description.dims, theirs.data.raw, theirs.bytes);
  if (theirs.quantization.type == kTfLiteAffineQuantization) {
    const auto& [scales, zeros, axis] =
        *static_cast<const TfLiteAffineQuantization*>(theirs.quantization.params);
    Quantization& parameters = description.quantization.emplace();
    parameters = {{scales->data, scales->data + scales->size},
                  {zeros->data, zeros->data + zeros->size},
                  axis};
    if (zeros->size == 1) parameters.zero_points.assign(parameters.scales.size(), zeros->data[0]);
    // Converters leave ranges on floats, where they mean nothing.
    if (TB_TypeFamily(description.dtype) == TB_FAMILY_FLOAT) description.quantization.reset();
  } else if (theirs.quantization.type != kTfLiteNoQuantization) {
    throw Error(TB_CODE_UNIMPLEMENTED, "the TfLiteTensor's quantization is not the affine kind");
  }
  const bool is_constant =
      theirs.allocation_type == kTfLiteMmapRo || theirs.allocation_type == kTfLitePersistentRo;
  return Tensor::create(description,
                        Storage::wrap(theirs.data.raw, theirs.bytes, nullptr, nullptr,
                                      is_constant ? uint32_t{TB_MEMORY_READ_ONLY} : 0));
}

/// For `SetCustomAllocationForTensor`, with which an interpreter uses the tensor's own bytes. The
/// tensor must be writable, contiguous and at a multiple of 64, and must outlive that use.
inline TfLiteCustomAllocation to_tflite(const Tensor& tensor TENSORBUF_LENDS) {
  void* data = nullptr;
  check(TB_TensorWaitForWriteReady(tensor.handle(), -1, &data));
  if (reinterpret_cast<uintptr_t>(data) % 64 != 0)
    detail::refuse(tensor, "is not at a multiple of 64; clone it");
  return {data, static_cast<size_t>(tensor.byte_size())};
}

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
