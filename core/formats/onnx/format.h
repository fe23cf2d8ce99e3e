// ONNX's ModelProto: the initializers and constants of its graphs, and its inputs and outputs.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

bool is_onnx(const Source& source);

Ref<TensorFile> open_onnx(const Source& source);

}  // namespace tb
