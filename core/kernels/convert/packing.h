// Whole bytes of 4- or 2-bit values, to and from one byte for each value.
#pragma once

#include <cstddef>

#include "core/tensor/element_type.h"

namespace tb {

// `bytes` counts the packed side. A signed integer's sign is extended.
void unpack_bytes(const std::byte* from, std::byte* to, size_t bytes, const ElementType& type);

// Takes the low bits of each value.
void pack_bytes(const std::byte* from, std::byte* to, size_t bytes, const ElementType& type);

}  // namespace tb
