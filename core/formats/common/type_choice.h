// Which tensors a save converts, when it is given one floating-point type for all.
#pragma once

#include <string>
#include <string_view>

#include "core/formats/common/encoder.h"
#include "core/formats/common/name_patterns.h"

namespace tb {

// Whether the name's last part is that of a quantized weight's scales, zero points or the like.
bool is_named_as_scale(std::string_view name);

struct TypeChoice {
  // Its own, or float32 for a quantized tensor. That throws unless there are `floats` to save it
  // as.
  const ElementType& type_to_declare(const ElementType& own, bool is_quantized) const;

  // The type to store a tensor as, as far as its own name and type tell.
  const ElementType& type_for(const std::string& name, const ElementType& own,
                              const Encoder& encoder) const;

  // Once every tensor is declared: gives the scales of quantized weights their own types back.
  // Throws if a pattern matches no tensor.
  void settle(Contents& contents, const Encoder& encoder) const;

  const ElementType* floats = nullptr;  // null keeps every type
  NamePatterns kept;
};

}  // namespace tb
