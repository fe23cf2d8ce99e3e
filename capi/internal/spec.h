// Between a TB_TensorSpec and a tensor, both ways.
#pragma once

#include "capi/internal/call.h"

namespace tb::capi {

// A caller's spec, checked.
class SpecArgument {
 public:
  explicit SpecArgument(const TB_TensorSpec* spec);

  bool is_variable() const { return attributes_.is_variable; }

  // In new memory, or dataless.
  Ref<Tensor> allocate(const Call& call) const;
  Ref<Tensor> over(const Storage& storage) const;

 private:
  Description description() const;

  TB_TensorSpec spec_;
  Layout layout_;
  Attributes attributes_;
};

// Its pointers are valid while the tensor is.
TB_TensorSpec spec_of(const Tensor& tensor);

}  // namespace tb::capi
