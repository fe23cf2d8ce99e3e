// Carrying out a plan.
#pragma once

#include "core/kernels/conversion.h"
#include "core/kernels/plan.h"

namespace tb {

// One pass, with buffers on the stack only. The plan's ends share no byte, unless it is in place.
void execute(const Plan& plan, const Conversion& conversion);

}  // namespace tb
