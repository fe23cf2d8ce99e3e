// Which of a tensor's dims a resize may change.
#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor/layout.h"
#include "tensorbuf/signature.h"

namespace tb {

// Whether some shape fits both. Either may have TB_UNKNOWN_DIM dims.
bool are_compatible(Ints first, Ints second);

class Signature {
 public:
  // Every dim is fixed.
  Signature() = default;
  // Throws, naming the field, unless each number is TB_UNKNOWN_DIM or the dim.
  Signature(Ints numbers, Ints dims);
  static Signature of_unknown_rank();

  bool has_unknown_rank() const { return has_unknown_rank_; }
  bool is_fixed() const { return numbers_.empty() && !has_unknown_rank_; }
  // Empty if every dim is fixed, or the rank is unknown.
  Ints numbers() const { return numbers_; }

  // Throws if going from one shape to the other changes what is fixed.
  void check_resize(Ints from, Ints to) const;

  // The signature of a view with these dims, whose axis i was axis `axes[i]`.
  Signature for_view(Ints axes, Ints dims) const;

 private:
  std::vector<int64_t> numbers_;
  bool has_unknown_rank_ = false;
};

}  // namespace tb
