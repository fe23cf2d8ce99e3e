// Checking a file's tensor, and comparing two. The rules are stated in tensorbuf/inspect.h.
#pragma once

#include <string_view>

#include "core/formats/common/streamed_tensor.h"
#include "tensorbuf/inspect.h"

namespace tb {

TB_ValueCounts verify_tensor(const TensorFile& file, size_t index, WhenReadable when_readable);

TB_Difference diff_tensor(const TensorFile& first, const TensorFile& second, std::string_view name,
                          const TB_DiffOptions& tolerances, WhenReadable when_readable);

}  // namespace tb
