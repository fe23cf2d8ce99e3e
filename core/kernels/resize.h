// A tensor with other dims, in new memory. The rules are stated in tensorbuf/signature.h.
#pragma once

#include "core/tensor/tensor.h"

namespace tb {

// Throws what resize() would for these dims.
void check_resize(const Tensor& tensor, Ints dims);

Ref<Tensor> resize(const Tensor& tensor, Ints dims);

}  // namespace tb
