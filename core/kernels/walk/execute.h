// Carrying out a plan.
#pragma once

#include <cstdint>

#include "core/kernels/convert/recipe.h"
#include "core/kernels/walk/plan.h"

namespace tb {

// A copy that reads and writes this much is shared among threads.
constexpr int64_t kThreadedBytes = int64_t{4} << 20;

// One pass, with buffers on the stack only. The plan's ends share no byte, unless it is in place,
// and it pins the recipe's varying axes. If it covers a box in a tensor, `origin` is
// the index of that box's first element.
void execute(const Plan& plan, const Recipe& recipe, Ints origin = {});

}  // namespace tb
