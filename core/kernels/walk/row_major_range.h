// Pairing a run of a tensor's elements, in row-major order, with flat memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/kernels/walk/plan.h"
#include "core/tensor/tensor.h"

namespace tb {

struct Box {
  Ints dims;
  // The index of the box's first element in the tensor.
  Ints origin;
  Operand in_tensor, flat;
};

class RowMajorRange {
 public:
  // The tensor is on the host and has an axis. The range lies in it and is not empty.
  RowMajorRange(const Tensor& tensor, int64_t first, int64_t count)
      : tensor_(tensor), first_(first), end_(first + count) {
    int64_t stride = 1;
    for (int32_t axis = tensor.rank(); axis-- > 0; stride *= tensor.dims()[axis]) {
      row_major_[axis] = stride;
    }
  }

  // Calls `visit(box)` for the boxes that make up the range, in order: the rest of a row, the rest
  // of its plane, whole planes, and so on down again.
  template <class Visit>
  void for_each_box(const ElementType& flat_type, const std::byte* flat_data, Visit visit) const {
    const Ints dims = tensor_.dims();
    for (int64_t position = first_; position < end_;) {
      AxisList sizes(dims), origin;
      int64_t start = 0;
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        origin.push_back(position / row_major_[axis] % dims[axis]);
        start += origin.back() * tensor_.strides()[axis];
      }
      size_t axis = 0;
      while (position % row_major_[axis] != 0 || row_major_[axis] > end_ - position) {
        sizes[axis++] = 1;
      }
      sizes[axis] = std::min(dims[axis] - origin[axis], (end_ - position) / row_major_[axis]);
      visit(Box{
          sizes,
          origin,
          {&tensor_.type(), tensor_.data(), tensor_.strides().data(), start},
          {&flat_type, const_cast<std::byte*>(flat_data), row_major_.data(), position - first_}});
      position += sizes[axis] * row_major_[axis];
    }
  }

 private:
  const Tensor& tensor_;
  int64_t first_;
  int64_t end_;
  std::array<int64_t, TB_MAX_RANK> row_major_;
};

}  // namespace tb
