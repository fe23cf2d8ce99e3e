// What the files of this folder give each other. VectorKernels tells what most of these do.
#pragma once

#include "core/kernels/simd/vector/highway.h"
#include "core/kernels/simd/vector_kernels.h"

namespace tb::vector::TB_ISA {

Kernel* find_cast(const ElementType& to, const ElementType& from);
Kernel* find_cast_of_int64(const ElementType& to, const ElementType& from);
Kernel* find_is_nonzero(const ElementType& from);
Kernel* find_decoder(const SmallFloat& type);
Kernel* find_encoder(const SmallFloat& type);
Kernel* find_dequantizer(const ElementType& type);
Kernel* find_quantizer(const ElementType& type);

Kernel clamp_float32, scale_and_bias, copy_bytes, pack_nibbles, unpack_nibbles;
Kernel encode_bfloat16, round_to_odd_float32, add_imaginary_zero_float32;

bool transpose(const Transposition& matrix, bool stream);

// For 2, 3 or 4 channels of at least a vector each, with no gap between the pixels. The channels
// are the source's rows for the first, and its columns for the second.
void interleave(const Transposition& matrix, bool stream);
void deinterleave(const Transposition& matrix, bool stream);

void fold_crc32(const std::byte* bytes, size_t blocks, std::byte* folded);

}  // namespace tb::vector::TB_ISA
