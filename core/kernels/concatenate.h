// Joining tensors along an axis. The rules are stated in tensorbuf/batch.h.
#pragma once

#include <vector>

#include "core/kernels/assembly.h"

namespace tb {

class Concatenation {
 public:
  // Checks the shapes. `padding` may be null.
  Concatenation(std::vector<Ref<Tensor>> parts, int32_t axis, bool stacks, Ref<Tensor> padding,
                const CopyOptions& options);

  // Throws if the parts have none.
  const ElementType& common_type() const;
  void check_target(const Tensor& to) const;
  void write(const Tensor& to) const;
  Ref<Tensor> make(const ElementType& type) const { return make(type, dims_); }

 private:
  Ref<Tensor> make(const ElementType& type, Ints dims) const;
  Ref<Tensor> join_strings(Ints dims) const;
  void check_convertible_to(const ElementType& type) const;
  // `to` is unquantized, and apart from the parts.
  void fill(const Tensor& to) const;
  // A part's dims or strides, with `added` for the new axis if there is one.
  AxisList in_result(Ints numbers, int64_t added) const;

  std::vector<Ref<Tensor>> parts_;  // dense
  int32_t axis_;
  bool stacks_;
  Ref<Tensor> padding_;
  CopyOptions options_;
  AxisList dims_;
};

}  // namespace tb
