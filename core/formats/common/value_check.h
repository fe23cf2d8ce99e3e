// Making sure that a save spoils no value. It may round one, but a finite value stays finite and
// within the type's range, an integer stays as it is, and a tensor does not become all zeros.
#pragma once

#include <cstdint>
#include <string>

#include "core/tensor/tensor.h"

namespace tb {

class ValueCheck {
 public:
  // Where a piece's values came from: the source itself, or its values once scaled.
  struct Origin {
    const Tensor& tensor;
    int64_t first;
  };

  // `source` is dense, and outlives this. `from` is the origins' type. A caller who saturates has
  // asked for clamped values.
  ValueCheck(const ElementType& type, const ElementType& from, const Tensor& source,
             bool saturates);

  // `piece` is flat, and holds the converted elements from `first` on. Throws for a spoiled one.
  void inspect(const Tensor& piece, Origin origin, int64_t first);
  // After the last piece.
  void finish() const;

 private:
  void compare(const Tensor& piece, Origin origin, int64_t first);
  template <class Given, class Saved>
  void compare_as(const Tensor& given, const Tensor& saved, int64_t first);
  [[noreturn]] void refuse(int64_t position, const std::string& value, bool is_too_large) const;

  const ElementType& type_;
  const Tensor& source_;
  bool checks_range_;
  // Until a value other than zero has been saved.
  bool seeks_nonzero_;
  std::string lost_value_;  // one that became zero
};

}  // namespace tb
