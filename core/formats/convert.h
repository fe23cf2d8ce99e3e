// Saving the tensors of an open file as another. The rules are stated in tensorbuf/convert.h.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/formats/common/streamed_tensor.h"
#include "core/formats/selection.h"
#include "core/formats/writer.h"

namespace tb {

struct ConvertOptions {
  SaveOptions save;
  Selection selection;
  bool dequantize = false;
  // Each may be empty. What the first throws ends the conversion.
  std::function<void(int64_t done_bytes, int64_t total_bytes)> progress;
  std::function<void(const std::string& text)> warn;
  WhenReadable when_readable = nullptr;
};

void convert_file(const TensorFile& file, const std::string& path, const ConvertOptions& options);

}  // namespace tb
