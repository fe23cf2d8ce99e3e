// NumPy's npy: one array, or several in a row.
#pragma once

#include "core/formats/common/encoder.h"
#include "core/formats/common/tensor_file.h"
#include "core/formats/npy/header.h"

namespace tb {

inline bool is_npy_type(const ElementType& type) { return !type.npy.empty() || type.is_string(); }
// Throws unless NumPy could read the type back.
void check_npy_type(const ElementType& type);

inline bool is_npy(const Source& source) { return source.text().starts_with(kNpyMagic); }

Ref<TensorFile> open_npy(const Source& source);
std::unique_ptr<Encoder> make_npy_encoder(Output& output, bool compress);

}  // namespace tb
