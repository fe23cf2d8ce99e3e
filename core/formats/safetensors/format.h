// safetensors: a length, a JSON header, then the tensors' bytes.
#pragma once

#include "core/formats/common/encoder.h"
#include "core/formats/common/json_text.h"
#include "core/formats/common/tensor_file.h"

namespace tb {

// The format has no signature, but its length's upper half is zero.
inline bool has_small_length(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == std::string_view("\0\0\0\0", 4);
}

inline bool has_json_after_length(std::string_view bytes) {
  return bytes.size() > 8 && skip_to_text(bytes.substr(8)).starts_with('{');
}

inline bool is_safetensors(const Source& source) {
  return has_small_length(source.text()) && has_json_after_length(source.text());
}

Ref<TensorFile> open_safetensors(const Source& source);
std::unique_ptr<Encoder> make_safetensors_encoder(Output& output, bool compress);

}  // namespace tb
