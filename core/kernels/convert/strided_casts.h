// Plain casts between the types that C++ has, in one pass over elements that need not be adjacent.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/element_type.h"

namespace tb {

// Gives the bits that a Conversion does. The steps count bytes.
using StridedCast = void(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                         int64_t count);

// Null if C++ lacks either type.
StridedCast* find_strided_cast(const ElementType& to, const ElementType& from);

}  // namespace tb
