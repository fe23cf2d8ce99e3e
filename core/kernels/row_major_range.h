// Pairing a run of a tensor's elements, in row-major order, with flat memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/kernels/plan.h"
#include "core/tensor/tensor.h"

namespace tb {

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

  // Calls `visit(dims, box, flat)` for the boxes that make up the range, in order: the rest of a
  // row, the rest of its plane, whole planes, and so on down again.
  template <class Visit>
  void for_each_box(const ElementType& flat_type, const std::byte* flat_data, Visit visit) const {
    const Ints dims = tensor_.dims();
    for (int64_t position = first_; position < end_;) {
      size_t axis = 0;
      int64_t start = 0;
      for (;; ++axis) {
        start += index_of(position, axis) * tensor_.strides()[axis];
        if (position % row_major_[axis] == 0 && row_major_[axis] <= end_ - position) break;
      }
      AxisList box(dims.subspan(axis));
      box[0] =
          std::min(dims[axis] - index_of(position, axis), (end_ - position) / row_major_[axis]);
      visit(box, Operand{&tensor_.type(), tensor_.data(), &tensor_.strides()[axis], start},
            Operand{&flat_type, const_cast<std::byte*>(flat_data), &row_major_[axis],
                    position - first_});
      position += box[0] * row_major_[axis];
    }
  }

 private:
  int64_t index_of(int64_t position, size_t axis) const {
    return position / row_major_[axis] % tensor_.dims()[axis];
  }

  const Tensor& tensor_;
  int64_t first_;
  int64_t end_;
  std::array<int64_t, TB_MAX_RANK> row_major_;
};

}  // namespace tb
