// Reading safetensors: a 64-bit length, that much JSON, then the tensors' bytes with no gaps.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

Ref<TensorFile> open_safetensors(const Source& source);

}  // namespace tb
