// Making a sparse tensor dense.
#pragma once

#include <cstddef>
#include <span>

#include "core/tensor/tensor.h"

namespace tb {

// The tensor itself unless it is sparse; then a dense copy, which keeps the rest of its
// description.
Ref<Tensor> densified(const Tensor& tensor);

// read_bytes() for a sparse tensor, with a length that has been checked.
void read_sparse(const Tensor& from, std::span<std::byte> to);

}  // namespace tb
