// The floats narrower than float32. Decoding gives float32, exactly; encoding rounds from it.
#pragma once

#include "core/kernels/kernel.h"

namespace tb {

Kernel decode_float16, encode_float16;
Kernel decode_bfloat16, encode_bfloat16;

// The 8- and 4-bit floats. e8m0 has no sign, zero or mantissa, and so its own encoder.
Kernel decode_minifloat, encode_minifloat, encode_e8m0;

namespace vector {
Kernel decode_float16, encode_float16;
Kernel decode_bfloat16, encode_bfloat16;
}  // namespace vector

struct FiniteRange {
  double lowest, highest;
};

// For a float type of any width.
FiniteRange finite_range(const ElementType& type);

}  // namespace tb
