// Repeating a copy's source to fill its target, for tensors of every form.
#pragma once

#include "core/tensor/tensor.h"

namespace tb {

// NumPy's rule for assignment: that of broadcasting, but leading axes of size 1 may be left over.
void check_stretchable(const Tensor& tensor, Ints dims);

// A tensor with these dims, which have been checked. It is a view of `tensor` if a view can repeat
// its elements, and otherwise of a copy, so the bytes must be ready.
Ref<Tensor> stretched(const Tensor& tensor, Ints dims);

}  // namespace tb
