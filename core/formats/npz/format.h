// NumPy's npz: a zip archive of npy files.
#pragma once

#include "core/formats/common/encoder.h"
#include "core/formats/common/tensor_file.h"

namespace tb {

inline bool is_npz(std::string_view bytes) {
  return bytes.starts_with("PK\x03\x04") || bytes.starts_with("PK\x05\x06");
}

Ref<TensorFile> open_npz(const Source& source);
std::unique_ptr<Encoder> make_npz_encoder(Output& output, bool compress);

}  // namespace tb
