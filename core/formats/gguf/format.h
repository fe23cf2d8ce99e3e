// GGUF, llama.cpp's format: typed metadata, a list of tensors, then their bytes.
#pragma once

#include "core/formats/common/encoder.h"
#include "core/formats/common/tensor_file.h"

namespace tb {

inline bool is_gguf(const Source& source) { return source.text().starts_with("GGUF"); }

Ref<TensorFile> open_gguf(const Source& source);
std::unique_ptr<Encoder> make_gguf_encoder(Output& output, bool compress);

}  // namespace tb
