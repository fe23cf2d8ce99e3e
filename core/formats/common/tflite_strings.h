// TensorFlow Lite's form of strings: their count, one more offset than that, then their bytes. Each
// number has 32 bits, and offsets count from the very start.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/tensor/tensor.h"

namespace tb {

// Where the bytes of `count` strings start.
inline int64_t tflite_strings_start(int64_t count) { return (count + 2) * 4; }

// Throws unless `bytes` starts with `count` strings.
std::vector<std::string_view> split_tflite_strings(std::string_view bytes, int64_t count);

Ref<Storage> encode_tflite_strings(const Tensor& tensor);

}  // namespace tb
