// Reading the Tensor tables of a .tflite file.
#pragma once

#include <span>
#include <string_view>

#include "core/formats/tflite/description.h"
#include "core/formats/tflite/flatbuffer.h"

namespace tb {

// What a Tensor table's fields may refer to.
struct TfliteScope {
  std::span<const std::string_view> buffers;  // with a null address where there is no data
  std::span<const FlatTable> tensors;         // of the same subgraph
  // Older converters never set has_rank, and their empty shapes are scalars.
  bool marks_ranks;
};

struct TfliteTensor {
  TfliteDescription description;
  std::string_view data;  // with a null address unless it is a constant
};

std::string_view tflite_tensor_name(const FlatTable& tensor);
bool tflite_tensor_has_rank(const FlatTable& tensor);

// Reads none of the long lists. Throws, naming the field, if the tensor cannot be held.
TfliteTensor read_tflite_tensor(const FlatTable& table, const TfliteScope& scope);

}  // namespace tb
