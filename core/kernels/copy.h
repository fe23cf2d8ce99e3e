// Copying and converting values between layouts. The rules are stated in tensorbuf/copy.h.
#pragma once

#include <cstddef>
#include <span>

#include "core/tensor/tensor.h"

namespace tb {

struct CopyOptions {
  bool saturate = false;
};

// Each function checks all its arguments, and throws an Error before it writes anything.

void copy_tensor(const Tensor& to, const Tensor& from, CopyOptions options = {});

Ref<Tensor> clone_tensor(const Tensor& from, const ElementType& type, CopyOptions options = {});

// The first bytes in row-major order. The span may overlap the tensor.
void read_bytes(const Tensor& from, std::span<std::byte> to);
void write_bytes(const Tensor& to, std::span<const std::byte> from);

}  // namespace tb
