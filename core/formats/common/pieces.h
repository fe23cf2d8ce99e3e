// A tensor's bytes as a file holds them, a small piece at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "core/formats/common/encoder.h"
#include "core/kernels/copy.h"

namespace tb {

// Gets the next bytes, and how many elements have been given with them.
using TakePiece = std::function<void(std::span<const std::byte> bytes, int64_t done)>;

// Changes the values from position `first` on, between their tensor's type and the file's.
using ScaleValues = std::function<void(std::span<float> values, int64_t first)>;

// `tensor` is dense, and can be converted as declared. Throws at a value that this would spoil. If
// the bytes `must_be_steady`, they are never the tensor's own, which another thread may change.
void for_each_piece(const DeclaredTensor& declared, const Tensor& tensor,
                    const CopyOptions& options, const ScaleValues& scale, bool must_be_steady,
                    const TakePiece& take);

}  // namespace tb
