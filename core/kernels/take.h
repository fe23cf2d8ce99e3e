// Picking slices of a tensor by their indices. The rules are stated in tensorbuf/batch.h.
#pragma once

#include "core/kernels/assembly.h"

namespace tb {

class Take {
 public:
  // Checks every index, but does not yet read `from`, which outlives this.
  Take(const Tensor& from, int32_t axis, const Tensor& indices, const CopyOptions& options);

  void check_target(const Tensor& to) const;
  void write(const Tensor& to) const;
  Ref<Tensor> make(const ElementType& type) const;

 private:
  // `to` is contiguous, unquantized, and apart from the dense `from`.
  void gather(const Tensor& to, const Tensor& from) const;

  Ref<Tensor> take_strings() const;

  const Tensor& from_;
  int32_t axis_;
  Ref<Tensor> indices_;  // contiguous, aligned int64
  CopyOptions options_;
  AxisList dims_;
};

}  // namespace tb
