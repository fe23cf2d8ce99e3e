// What the bridges to other libraries' tensors share.
#ifndef TENSORBUF_BRIDGES_SHARED_HPP_
#define TENSORBUF_BRIDGES_SHARED_HPP_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "tensorbuf/tensorbuf.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
namespace detail {

inline int32_t foreign_type(const Tensor& tensor, int32_t system) {
  const int32_t code = TB_TypeToForeign(tensor.dtype(), system);
  if (code < 0)
    throw Error(TB_CODE_UNIMPLEMENTED, "the other library lacks the type of " + tensor.describe());
  return code;
}

inline int32_t own_type(int32_t code, int32_t system) {
  const int32_t dtype = TB_TypeFromForeign(code, system);
  if (dtype > 0 && TB_TypeFamily(dtype) != TB_FAMILY_OPAQUE) return dtype;
  throw Error(TB_CODE_UNIMPLEMENTED,
              "tensorbuf lacks the other library's type " + decimal(static_cast<uint32_t>(code)));
}

// The tensor if it is row-major, ready and at a multiple of `alignment`, or else a copy that is.
inline Tensor packed(const Tensor& tensor, uintptr_t alignment) {
  tensor.wait_for_read_ready();
  const void* data = tensor.data();
  const Tensor result =
      data && reinterpret_cast<uintptr_t>(data) % alignment == 0 ? tensor : tensor.clone();
  ready_spec(result, false);
  return result;
}

// A tensor over memory that `owner` keeps. Its strides count elements, and none is negative.
template <class Owner>
TENSORBUF_IN_CALLERS_MODULE Tensor strided(int32_t dtype, const Dims& dims, const Dims& strides,
                                           const void* data, Owner owner, uint32_t flags = 0) {
  int64_t span = 1;
  for (size_t axis = 0; axis < dims.size() && span > 0; ++axis)
    span = dims[axis] == 0 ? 0 : span + (dims[axis] - 1) * strides[axis];
  TB_TensorSpec spec{};
  spec.dtype = dtype;
  spec.rank = rank_of(dims);
  spec.dims = dims.data();
  spec.strides = strides.data();
  const auto size = static_cast<size_t>(span * TB_TypeBits(dtype) / 8);
  return Tensor::from_spec(spec,
                           Storage::own(const_cast<void*>(data), size, std::move(owner), flags));
}

}  // namespace detail
}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
