// The floats narrower than float32. Decoding gives float32, exactly; encoding rounds from it.
#pragma once

#include <array>
#include <cstdint>

#include "core/kernels/simd/kernel.h"

namespace tb {

Kernel decode_float16, encode_float16;
Kernel decode_bfloat16, encode_bfloat16;

// For the 8- and 4-bit floats. The encoder needs the type to have a FloatFormat.
Kernel decode_minifloat, encode_minifloat;

// A format with a sign and subnormals, and fewer exponent bits than float32.
struct FloatFormat {
  int mantissa_bits;
  int bias;
  int32_t sign;
  // The codes for a positive value that is the largest finite one, too large, or NaN.
  int32_t largest, overflow, nan;
};

struct FiniteRange {
  double lowest, highest;
};

// How one type is converted: a row of the table in small_float.cc.
struct SmallFloat {
  int32_t id;
  Kernel *decode, *encode;
  FiniteRange range;
  // For encode_minifloat.
  FloatFormat format = {};
  // For decode_minifloat. Every value of an 8- or 4-bit float is also a bfloat16.
  std::array<uint16_t, 256> as_bfloat16 = {};
};

// Throws if the type has no row.
const SmallFloat& small_float(const ElementType& type);

// For a float type of any width.
FiniteRange finite_range(const ElementType& type);

}  // namespace tb
