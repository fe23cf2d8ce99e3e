// GGUF, llama.cpp's format: typed metadata, a list of tensors, then their bytes.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

inline bool is_gguf(std::string_view bytes) { return bytes.starts_with("GGUF"); }

Ref<TensorFile> open_gguf(const Source& source);

}  // namespace tb
