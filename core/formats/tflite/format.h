// TensorFlow Lite's models: the tensors of every subgraph.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

inline bool is_tflite(const Source& source) {
  return source.text().size() >= 8 && source.text().substr(4, 4) == "TFL3";
}

Ref<TensorFile> open_tflite(const Source& source);

}  // namespace tb
