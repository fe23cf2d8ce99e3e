// Reading npz: a zip archive with an npy file for each array.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

Ref<TensorFile> open_npz(const Source& source);

}  // namespace tb
