// NumPy's arrays of strings, in which NULs pad each string to the same width.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/tensor/tensor.h"

namespace tb {

// Fills a new tensor, whose room is as large as `padded`, from an equal share of that for each
// string. UTF-32 becomes UTF-8.
void unpad_strings(const Tensor& strings, std::string_view padded, bool is_utf32);

// The width for a tensor's strings. Throws if padding would spoil one, or swamp them.
int64_t padded_width(const Tensor& strings);

}  // namespace tb
