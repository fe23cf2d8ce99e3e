// Decoding ggml's block-quantized types.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/element_type.h"

namespace tb {

bool can_dequantize(const ElementType& type);

// Writes `count` float32 values, a whole number of blocks. Neither side need be aligned.
void dequantize(const ElementType& type, const std::byte* from, std::byte* to, int64_t count);

}  // namespace tb
