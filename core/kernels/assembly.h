// What taking and concatenating share. Both write straight into a plain target, and go through a
// new tensor for any other.
#pragma once

#include <span>
#include <string_view>

#include "core/kernels/copy.h"

namespace tb {

// Its own, or float32 if it stands for other values than it stores.
const ElementType& type_of_values(const Tensor& tensor);

// Whether each stored integer of one means the same in the other, so that it can be moved as it is.
bool has_same_integers(const Tensor& one, const Tensor& other);

// Whether the two may share a byte.
bool may_share_bytes(const Tensor& one, const Tensor& other);

// Strings are assembled as their numbers. This has the tensor's dims, and counts up from `first`.
Ref<Tensor> number_elements(const Tensor& tensor, int64_t first);
Ref<Tensor> strings_numbered(const Tensor& numbers, std::span<const std::string_view> strings);

}  // namespace tb
