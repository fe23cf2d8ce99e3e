// NumPy's npz: a zip archive of npy files.
#pragma once

#include "core/formats/common/encoder.h"
#include "core/formats/common/tensor_file.h"
#include "core/formats/zip/archive.h"

namespace tb {

inline bool is_npz(const Source& source) { return zip::is_archive(source.text()); }

Ref<TensorFile> open_npz(const Source& source);
std::unique_ptr<Encoder> make_npz_encoder(Output& output, bool compress);

}  // namespace tb
