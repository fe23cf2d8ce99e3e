// New tensors over the same bytes. The rules are stated in tensorbuf/view.h.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/tensor/tensor.h"

namespace tb {

// Lists of dims and axes are at most TB_MAX_RANK long.

// Counted from the start.
int32_t checked_axis(const Tensor& tensor, int32_t given);

Ref<Tensor> reshape(const Tensor& tensor, Ints dims);
// No axes reverses them.
Ref<Tensor> transpose(const Tensor& tensor, std::span<const int32_t> axes = {});
Ref<Tensor> slice(const Tensor& tensor, int32_t axis, int64_t start, int64_t count,
                  int64_t step = 1);
// Whether it is valid, and Tensor::plain_slice() gives the same.
inline bool is_plain_slice(const Tensor& tensor, int32_t axis, int64_t start, int64_t count,
                           int64_t step) {
  if (axis < 0 || axis >= tensor.rank() || !tensor.fixed_data() || tensor.attributes() ||
      tensor.type().is_packed() || tensor.count() == 0)
    return false;
  const int64_t dim = tensor.dims()[axis];
  if (start < 0 || start >= dim || count <= 0 || step == 0) return false;
  const __int128_t last = start + __int128_t{count - 1} * step;
  return last >= 0 && last < dim;
}
Ref<Tensor> index(const Tensor& tensor, int32_t axis, int64_t position);

// Each list has a number for each of the tensor's axes, but no steps means ones.
struct AxisSlices {
  Ints starts, counts, steps;
  uint64_t dropped_axes;
};
Ref<Tensor> slice_axes(const Tensor& tensor, const AxisSlices& slices);

void check_broadcastable(const Layout& layout, Ints dims);
Ref<Tensor> broadcast(const Tensor& tensor, Ints dims);
Ref<Tensor> bitcast(const Tensor& tensor, const ElementType& type);
Ref<Tensor> rename(const Tensor& tensor, std::string_view name);
Ref<Tensor> read_only_view(const Tensor& tensor);
// The parameters were made for this tensor, or are null.
Ref<Tensor> with_quantization(const Tensor& tensor, Quantization::Shared quantization);
Ref<Tensor> raw_view(const Tensor& tensor);

}  // namespace tb
