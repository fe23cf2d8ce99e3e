// Joining tensors into a batch.
#ifndef TENSORBUF_CPP_BATCH_HPP_
#define TENSORBUF_CPP_BATCH_HPP_

#include <cstdint>
#include <vector>

#include "tensorbuf/cpp/tensor.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

struct JoinOptions {
  int32_t axis = 0;
  /// One element that follows a tensor that is shorter than the others.
  Tensor padding{};
  /// Of a new result. 0 keeps the tensors' type, but dequantizes.
  int32_t dtype = 0;
  /// Where to write the result, which is then returned, in place of a new tensor.
  Tensor out{};
  uint32_t flags = 0;
};

/// The tensors, one after another along an axis.
inline Tensor concatenate(const std::vector<Tensor>& tensors, const JoinOptions& options = {}) {
  std::vector<TB_Tensor> handles;
  handles.reserve(tensors.size());
  for (const Tensor& tensor : tensors) handles.push_back(tensor.handle());
  if (!options.out) {
    return detail::make<Tensor>(TB_Concatenate, handles.data(), handles.size(), options.axis,
                                options.padding.handle(), options.dtype, options.flags);
  }
  if (options.dtype != 0) throw Error(TB_CODE_INVALID_ARGUMENT, "give dtype or out, not both");
  check(TB_ConcatenateInto(options.out.handle(), handles.data(), handles.size(), options.axis,
                           options.padding.handle(), options.flags));
  return options.out;
}

/// The same along a new axis.
inline Tensor stack(const std::vector<Tensor>& tensors, JoinOptions options = {}) {
  options.flags |= TB_CONCATENATE_STACK;
  return concatenate(tensors, options);
}

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
