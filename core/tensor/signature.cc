#include "core/tensor/signature.h"

#include <algorithm>

namespace tb {

bool are_compatible(Ints first, Ints second) {
  return std::ranges::equal(first, second, [](int64_t one, int64_t other) {
    return one == other || one == TB_UNKNOWN_DIM || other == TB_UNKNOWN_DIM;
  });
}

Signature::Signature(Ints numbers, Ints dims) {
  if (!are_compatible(numbers, dims)) {
    fail_argument("signature ", numbers, " does not fit dims ", dims);
  }
  if (!std::ranges::equal(numbers, dims)) numbers_.assign(numbers.begin(), numbers.end());
}

Signature Signature::of_unknown_rank() {
  Signature signature;
  signature.has_unknown_rank_ = true;
  return signature;
}

void Signature::check_resize(Ints from, Ints to) const {
  const Ints wanted = numbers_.empty() ? from : numbers();
  if (!has_unknown_rank_ && !are_compatible(wanted, to)) {
    fail(TB_CODE_FAILED_PRECONDITION, "dims ", to, " do not fit the signature ", wanted,
         ", in which only a -1 may change");
  }
}

Signature Signature::for_view(Ints axes, Ints dims) const {
  if (numbers_.empty()) return *this;
  AxisList numbers(dims);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (numbers_[axes[axis]] == TB_UNKNOWN_DIM) numbers[axis] = TB_UNKNOWN_DIM;
  }
  return {numbers, dims};
}

}  // namespace tb
