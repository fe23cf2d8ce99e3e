// What a copy does to values on their way.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/kernels/convert/conversion.h"
#include "core/kernels/convert/options.h"
#include "core/tensor/tensor.h"

namespace tb {

// How one stage's coefficients lie over a tensor.
struct CoefficientGrid {
  // This many neighbours along `axis` share coefficients.
  int32_t axis;
  int64_t block_size;
  // Null if they are a plain list along `axis`.
  const Quantization* quantization;

  // From one block to the next.
  int64_t stride(int64_t dim) const {
    return quantization ? quantization->stride(static_cast<int32_t>(dim)) : dim == axis;
  }
};

struct Recipe {
  // No change.
  explicit Recipe(int32_t thread_cap = 0) : max_threads(thread_cap) {}

  // From `from` to a tensor of its shape that has this type and quantization, which may be null.
  // From a block type, this is what follows decoding. Throws if the copy is refused. It points into
  // the arguments.
  Recipe(const ElementType& to, const Quantization* to_quantization, const Tensor& from,
         const CopyOptions& options);

  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;

  Conversion conversion;
  // Those of the first element, and where the others are unless all share them.
  Conversion::StageCoefficients coefficients;
  std::array<CoefficientGrid, Conversion::kStageCount> grids;
  // A bit for each axis along which some coefficient varies. A plan must pin those.
  uint64_t varying_axes = 0;
  int32_t max_threads;  // 0 for no cap

 private:
  void add_quantization(Conversion::Stage stage, const Quantization& quantization, int32_t rank);
  void add_scale_and_bias(const CopyOptions& options, Ints dims, bool in_float64);

  // The scales and the biases, in the type that they are applied in.
  std::vector<float> narrow_;
  std::vector<WideAffine> wide_;
};

}  // namespace tb
