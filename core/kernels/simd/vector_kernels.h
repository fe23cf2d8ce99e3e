// Finding the vector kernel that gives the same bits as a portable one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/simd/kernel.h"

namespace tb::vector {

// A vector kernel takes only a multiple of this many values. If neighbours share coefficients, it
// also starts at such a multiple.
constexpr size_t kGroup = 32;

// Each is null if the portable kernel must do.

// Between two types that C++ has, or that are unpacked to such. Floats round toward zero into an
// integer, and integers keep their low bits.
Kernel* find_cast(const ElementType& to, const ElementType& from);

// Between a small float and float32.
Kernel* find_decoder(const ElementType& type);
Kernel* find_encoder(const ElementType& type);

// Between an integer and float32.
Kernel* find_dequantizer(const ElementType& type);
Kernel* find_quantizer(const ElementType& type);

Kernel clamp_float32, scale_and_bias, copy_bytes;

// A value is a pair of 4-bit ones: one byte if packed, and two if not.
Kernel pack_nibbles, unpack_nibbles;

}  // namespace tb::vector
