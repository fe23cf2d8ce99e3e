// Reading .tflite: a FlatBuffer of subgraphs, each with its tensors, and of the constants' buffers.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

Ref<TensorFile> open_tflite(const Source& source);

}  // namespace tb
