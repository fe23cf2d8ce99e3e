// Looking at a range of dense tensors' values, in row-major order. The rules are stated in
// tensorbuf/inspect.h. A range splits no byte or block, and each function adds to its last
// argument.
#pragma once

#include <cstdint>

#include "core/tensor/tensor.h"
#include "tensorbuf/inspect.h"

namespace tb {

// Not for strings.
void count_not_finite(const Tensor& tensor, int64_t first, int64_t count, TB_ValueCounts& counts);

// The dims are equal. It leaves the flags alone.
void compare_range(const Tensor& a, const Tensor& b, int64_t first, int64_t count,
                   const TB_DiffOptions& tolerances, TB_Difference& found);

}  // namespace tb
