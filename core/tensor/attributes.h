// The parts of a description that most tensors lack.
#pragma once

#include <cstdint>
#include <optional>

#include "core/tensor/quantization.h"
#include "core/tensor/signature.h"
#include "core/tensor/sparsity.h"

namespace tb {

// Each part was made for the tensor's own type and dims.
struct Attributes {
  Signature signature = {};
  bool is_variable = false;
  Quantization::Shared quantization = {};
  Sparsity::Shared sparsity = {};
  // For strings: how many the whole storage holds, which tells where their bytes start.
  std::optional<int64_t> stored_strings = {};

  bool is_empty() const {
    return signature.is_fixed() && !is_variable && !quantization && !sparsity && !stored_strings;
  }
};

}  // namespace tb
