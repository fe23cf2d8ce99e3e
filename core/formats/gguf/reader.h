// Reading GGUF 2 and 3: typed metadata, a list of tensors, then their aligned bytes.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

Ref<TensorFile> open_gguf(const Source& source);

}  // namespace tb
