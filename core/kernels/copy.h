// Copying and converting values between layouts. The rules are stated in tensorbuf/copy.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kernels/convert/options.h"
#include "core/tensor/tensor.h"

namespace tb {

// Each function checks all its arguments, and throws an Error before it writes anything.

void copy_tensor(const Tensor& to, const Tensor& from, CopyOptions options = {});

// A copy in new memory. The description is row-major, with the same dims.
Ref<Tensor> clone_as(const Tensor& from, const Description& description, CopyOptions options,
                     const AllocateOptions& allocation);

// The same with only a type.
inline Ref<Tensor> clone_tensor(const Tensor& from, const ElementType& type,
                                CopyOptions options = {}) {
  return clone_as(from, {{&type, from.dims()}}, options, {});
}

// Fills `to`, which is flat, contiguous and apart from `from`, with the elements from position
// `first` on in row-major order. The range lies in `from`, and splits none of its bytes or blocks.
void copy_range(const Tensor& to, const Tensor& from, int64_t first, CopyOptions options);

// Throws what a copy from `from` to this type would.
void check_convertible(const ElementType& to, const Tensor& from);

// The first bytes in row-major order. The span may overlap the tensor.
void read_bytes(const Tensor& from, std::span<std::byte> to);
void write_bytes(const Tensor& to, std::span<const std::byte> from);

// These repeat checks that the calls above make, for a caller who has to wait first.
void check_same_shape(const Tensor& to, const Tensor& from);
void check_length(const Tensor& tensor, size_t length);

}  // namespace tb
