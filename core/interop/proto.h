// TensorFlow's protocol buffers. The rules are stated in tensorbuf/proto.h.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/tensor/tensor.h"

namespace tb {

// Each gives the message's bytes.
Ref<Storage> encode_allocation_description(const Storage& storage, bool is_only_reference);
Ref<Storage> encode_tensor_description(const Tensor& tensor);
Ref<Storage> encode_tensor_proto(const Tensor& tensor);

Ref<Tensor> decode_tensor_proto(std::string_view proto, size_t max_implied_bytes);

}  // namespace tb
