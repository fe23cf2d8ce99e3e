// The table of functions through which an instruction set's code is called.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/simd/kernel.h"

namespace tb {

struct SmallFloat;

// `from` has `rows` rows of `columns` adjacent elements, and `to` has `columns` rows of `rows`. A
// pitch is the bytes from one row to the next. Elements have 1, 2, 4 or 8 bytes, and any alignment.
struct Transposition {
  std::byte* to;
  const std::byte* from;
  int64_t to_pitch, from_pitch;
  int64_t rows, columns;
  int64_t element_bytes;
};

// Each function gives the same bits as the portable code. Where there is a null, or a find_* gives
// one, the portable code must do. The defaults are the table of a CPU with no vector code.
struct VectorKernels {
  template <class... Arguments>
  static Kernel* none(const Arguments&...) {
    return nullptr;
  }

  // A kernel takes only a multiple of this many values. It is a power of two.
  size_t granule = Coefficients::kGroup;
  // Whether it pays to write a large target past the caches.
  bool can_stream = false;

  // Between two types that C++ has, or that are unpacked to such. Floats round toward zero into an
  // integer, and integers keep their low bits.
  Kernel* (*find_cast)(const ElementType& to, const ElementType& from) = none;
  // To bool.
  Kernel* (*find_is_nonzero)(const ElementType& from) = none;
  // Between a small float and float32.
  Kernel* (*find_decoder)(const SmallFloat& type) = none;
  Kernel* (*find_encoder)(const SmallFloat& type) = none;
  // Between an integer and float32.
  Kernel* (*find_dequantizer)(const ElementType& type) = none;
  Kernel* (*find_quantizer)(const ElementType& type) = none;

  Kernel *clamp_float32 = nullptr, *scale_and_bias = nullptr, *copy_bytes = nullptr;
  Kernel *round_to_odd_float32 = nullptr, *add_imaginary_zero_float32 = nullptr;
  // A value is a pair of 4-bit ones: one byte if packed, and two if not.
  Kernel *pack_nibbles = nullptr, *unpack_nibbles = nullptr;

  // False, having done nothing, if the matrix is too narrow for vectors. With `stream`, it may
  // write past the caches, and then ends with a fence.
  bool (*transpose)(const Transposition& matrix, bool stream) = nullptr;

  // `folded` is 64 bytes. It gets the CRC-32 that it would have had with `blocks` times 64 `bytes`
  // after it.
  void (*fold_crc32)(const std::byte* bytes, size_t blocks, std::byte* folded) = nullptr;

  // How many of `count` values a kernel takes.
  size_t whole_granules(size_t count) const { return count & -granule; }
};

}  // namespace tb
