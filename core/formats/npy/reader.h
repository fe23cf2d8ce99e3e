// Reading npy: a header, then the elements. Some files hold several arrays back to back.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

Ref<TensorFile> open_npy(const Source& source);

}  // namespace tb
