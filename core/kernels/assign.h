// Giving values to tensors of every form: dense, sparse or of strings. The rules are stated in
// tensorbuf/copy.h.
#pragma once

#include "core/kernels/copy.h"
#include "core/tensor/tensor.h"

namespace tb {

void check_strings_stay_strings(const ElementType& to, const ElementType& from);

// The shapes are equal.
void assign(const Tensor& to, const Tensor& from, const CopyOptions& options);

// Sets every element to zero, to its zero point or to the empty string.
void assign_zero(const Tensor& to);

// Makes a tensor in new, zeroed memory hold zeros, even if it is quantized and read-only.
void fill_with_zero_points(const Tensor& fresh);

// A dense, row-major copy that keeps the rest of the description.
Ref<Tensor> duplicate(const Tensor& from, const ElementType& type, const CopyOptions& options,
                      AllocateOptions allocation);

}  // namespace tb
