// The floats narrower than float32. Decoding gives float32, exactly; encoding rounds from it.
#pragma once

#include <cstdint>

#include "core/kernels/simd/kernel.h"

namespace tb {

Kernel decode_float16, encode_float16;
Kernel decode_bfloat16, encode_bfloat16;

// The 8- and 4-bit floats. e8m0 has no sign, zero or mantissa, and so its own encoder.
Kernel decode_minifloat, encode_minifloat, encode_e8m0;

// A format with a sign and subnormals, and fewer exponent bits than float32.
struct FloatFormat {
  int mantissa_bits;
  int bias;
  int32_t sign;
  // The codes for a positive value that is the largest finite one, too large, or NaN.
  int32_t largest, overflow, nan;
};

// For an 8- or 4-bit float other than e8m0.
FloatFormat minifloat_format(const ElementType& type);

struct FiniteRange {
  double lowest, highest;
};

// For a float type of any width.
FiniteRange finite_range(const ElementType& type);

}  // namespace tb
