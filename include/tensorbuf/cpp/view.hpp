// Typed access to a tensor's elements by their coordinates.
#ifndef TENSORBUF_CPP_VIEW_HPP_
#define TENSORBUF_CPP_VIEW_HPP_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "tensorbuf/cpp/tensor.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
namespace detail {

[[noreturn]] inline void refuse(const Tensor& tensor, const char* reason) {
  throw Error(TB_CODE_FAILED_PRECONDITION, tensor.describe() + " " + reason);
}

// Waits for the bytes, and describes a tensor whose `data` leads to plain values at any strides.
inline TB_TensorSpec ready_spec(const Tensor& tensor, bool writes) {
  writes ? tensor.wait_for_write_ready() : tensor.wait_for_read_ready();
  const TB_TensorSpec spec = tensor.spec();
  if (spec.quantization)
    refuse(tensor, "would lose its quantization; cast it, or take its raw view");
  if (!spec.data) refuse(tensor, "is no array of elements; clone it");
  return spec;
}

}  // namespace detail

/// It keeps the bytes alive. Making one waits for them, and counts as a write unless `T` is const.
template <class T, size_t kRank>
class View {
 public:
  /// Throws unless the tensor has this type and rank, and is aligned for it.
  explicit View(Tensor tensor) : tensor_(std::move(tensor)) {
    if (tensor_.dtype() != dtype_of<std::remove_cv_t<T>>())
      detail::refuse(tensor_, "has another type");
    if (tensor_.rank() != static_cast<int32_t>(kRank)) detail::refuse(tensor_, "has another rank");
    const TB_TensorSpec spec = detail::ready_spec(tensor_, !std::is_const_v<T>);
    if (reinterpret_cast<uintptr_t>(spec.data) % alignof(T) != 0)
      detail::refuse(tensor_, "is misaligned; clone it");
    if constexpr (std::is_same_v<const T, const bool>) {
      void* checked = nullptr;
      check(TB_TensorBorrowValues((spec.is_contiguous != 0 ? tensor_ : tensor_.clone()).handle(),
                                  TB_BOOL, TB_ACCESS_READ, &checked));
    }
    data_ = static_cast<T*>(spec.data);
    for (size_t axis = 0; axis != kRank; ++axis) {
      dims_[axis] = spec.dims[axis];
      strides_[axis] = spec.strides[axis];
    }
  }

  /// The element at one coordinate for each axis, unchecked.
  template <class... Coordinates>
  T& operator()(Coordinates... coordinates) const noexcept TENSORBUF_LENDS {
    static_assert(sizeof...(Coordinates) == kRank && (std::is_integral_v<Coordinates> && ...),
                  "give an integer for each axis");
    int64_t offset = 0;
    [[maybe_unused]] size_t axis = 0;
    ((offset += static_cast<int64_t>(coordinates) * strides_[axis++]), ...);
    return data_[offset];
  }

  /// The same, but it throws TB_CODE_OUT_OF_RANGE for a coordinate outside its axis.
  template <class... Coordinates>
  T& at(Coordinates... coordinates) const TENSORBUF_LENDS {
    [[maybe_unused]] size_t axis = 0;
    if (!((static_cast<uint64_t>(coordinates) < static_cast<uint64_t>(dims_[axis++])) && ...))
      throw Error(TB_CODE_OUT_OF_RANGE, "a coordinate is outside " + tensor_.describe());
    return (*this)(coordinates...);
  }

  const std::array<int64_t, kRank>& dims() const noexcept TENSORBUF_LENDS { return dims_; }
  /// In elements.
  const std::array<int64_t, kRank>& strides() const noexcept TENSORBUF_LENDS { return strides_; }
  /// Element (0, 0, ...).
  T* data() const noexcept TENSORBUF_LENDS { return data_; }

 private:
  Tensor tensor_;
  T* data_ = nullptr;
  std::array<int64_t, kRank> dims_{}, strides_{};
};

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
