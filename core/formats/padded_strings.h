// NumPy's arrays of strings, in which NULs pad each string to the same width.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor/tensor.h"

namespace tb {

// In these two, `bytes` divides evenly among `count` strings.
std::vector<std::string_view> split_padded_strings(std::string_view bytes, int64_t count);
// From UTF-32, with as many bytes for each string as before.
std::string padded_utf8(std::string_view bytes, int64_t count);

// The width for a tensor's strings. Throws if padding would spoil one, or swamp them.
int64_t padded_width(const Tensor& strings);

}  // namespace tb
