// Which tensors a save converts, when it is given one floating-point type for all.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/formats/common/encoder.h"

namespace tb {

struct TypeChoice {
  // Exempts the tensors whose names match a shell pattern.
  void keep(const std::string& pattern);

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
  // Each pattern is also a name, whatever brackets it has.
  std::set<std::string> kept_names;
  std::vector<std::string> kept_wildcards;
};

}  // namespace tb
