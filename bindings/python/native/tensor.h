// Reading a tensor's description.
#ifndef TENSORBUF_PYTHON_TENSOR_H_
#define TENSORBUF_PYTHON_TENSOR_H_

#include "handle.h"

namespace tensorbuf::python {

// The pointers in it last until `tensor` is closed.
inline TB_TensorSpec SpecOf(const Handle& tensor) {
  TB_TensorSpec spec{};
  spec.struct_size = sizeof(spec);
  Check(tb.GetTensorSpec(tensor.Get(), &spec));
  return spec;
}

// The flags, and the fields of the signature, the quantization and the sparsity, or None for each.
nb::tuple AttributesOf(const TB_TensorSpec& spec);

// A tensor of all the storage's bytes, through which they can be waited for.
Handle AsBytes(const Handle& storage);

// An empty tensor, to export for a look at the result.
Handle SampleTensor();

// A contiguous, writable copy. A `dtype` of 0 keeps the type.
Handle Clone(const Handle& tensor, int32_t dtype, uint32_t flags);

}  // namespace tensorbuf::python

#endif
