// Making a sparse tensor dense.
#pragma once

#include "core/tensor/tensor.h"

namespace tb {

// The tensor itself unless it is sparse; then a dense copy, which keeps the rest of its
// description.
Ref<Tensor> densified(const Tensor& tensor);

}  // namespace tb
