#include "core/kernels/stretch.h"

#include <algorithm>

#include "core/kernels/assign.h"
#include "core/kernels/densify.h"
#include "core/tensor/view.h"

namespace tb {
namespace {

Ints without_spare_axes(Ints from, Ints to) {
  while (from.size() > to.size() && from[0] == 1) from = from.subspan(1);
  return from;
}

// Gives each element an address of its own, with no change to its value.
Ref<Tensor> unpacked(const Tensor& tensor) {
  if (!tensor.type().is_packed()) return share(tensor);
  return duplicate(tensor, element_type(tensor.type().is_integer() ? TB_INT8 : TB_FLOAT32), {}, {});
}

}  // namespace

void check_stretchable(const Tensor& tensor, Ints dims) {
  check_broadcastable({&tensor.type(), without_spare_axes(tensor.dims(), dims)}, dims);
}

Ref<Tensor> stretched(const Tensor& tensor, Ints dims) {
  Ref<Tensor> source = densified(tensor);
  while (source->rank() > std::ssize(dims)) source = index(*source, 0, 0);
  if (std::ranges::equal(source->dims(), dims)) return source;
  const Quantization* quantization = source->quantization();
  if (!quantization) return broadcast(*unpacked(*source), dims);
  return with_quantization(*broadcast(*unpacked(*raw_view(*source)), dims),
                           quantization->repeated(source->dims(), dims));
}

}  // namespace tb
