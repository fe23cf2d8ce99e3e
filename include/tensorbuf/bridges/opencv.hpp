// To and from OpenCV's cv::Mat. It needs release 4.
#ifndef TENSORBUF_BRIDGES_OPENCV_HPP_
#define TENSORBUF_BRIDGES_OPENCV_HPP_

#include <algorithm>
#include <array>
#include <climits>
#include <memory>
#include <opencv2/core.hpp>
#include <utility>
#include <vector>

#include "tensorbuf/bridges/shared.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

namespace detail {

// By OpenCV's depths, from CV_8U to CV_16F.
constexpr std::array<int32_t, 8> opencv_types() {
  return {TB_UINT8, TB_INT8, TB_UINT16, TB_INT16, TB_INT32, TB_FLOAT32, TB_FLOAT64, TB_FLOAT16};
}

// OpenCV gives a matrix's bytes back through an allocator. This one lives until it has.
class OpenCvLoan final : public cv::MatAllocator {
 public:
  explicit OpenCvLoan(Tensor tensor) : tensor_(std::move(tensor)) {}

  cv::UMatData* allocate(int rank, const int* dims, int type, void* data, size_t* steps,
                         cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
    return cv::Mat::getStdAllocator()->allocate(rank, dims, type, data, steps, access, usage);
  }
  bool allocate(cv::UMatData* data, cv::AccessFlag access,
                cv::UMatUsageFlags usage) const override {
    return cv::Mat::getStdAllocator()->allocate(data, access, usage);
  }
  void deallocate(cv::UMatData* data) const override {
    delete data;
    delete this;
  }

 private:
  Tensor tensor_;
};

}  // namespace detail

/// A matrix of a tensor's rows, columns and, at rank 3, channels. It shares and keeps the bytes if
/// each row is contiguous. It is a copy otherwise, and also of a read-only tensor.
inline cv::Mat to_opencv(const Tensor& tensor) {
  constexpr auto kTypes = detail::opencv_types();
  const auto depth =
      static_cast<int>(std::find(kTypes.begin(), kTypes.end(), tensor.dtype()) - kTypes.begin());
  const int64_t rows = tensor.dim(0), columns = tensor.dim(1),
                channels = tensor.rank() == 3 ? tensor.dim(2) : 1;
  if (static_cast<size_t>(depth) == kTypes.size() || tensor.rank() < 2 || tensor.rank() > 3 ||
      std::max(rows, columns) > INT_MAX || channels < 1 || channels > CV_CN_MAX) {
    throw Error(TB_CODE_UNIMPLEMENTED, "OpenCV has no matrix like " + tensor.describe());
  }
  const int type = CV_MAKETYPE(depth, static_cast<int>(channels));
  if (tensor.element_count() == 0)
    return {cv::Size(static_cast<int>(columns), static_cast<int>(rows)), type};

  tensor.wait_for_read_ready();
  TB_TensorSpec spec = tensor.spec();
  const int64_t bytes = TB_TypeBits(spec.dtype) / 8;
  const bool can_share = spec.data && (spec.flags & TB_MEMORY_READ_ONLY) == 0 &&
                         reinterpret_cast<intptr_t>(spec.data) % bytes == 0 &&
                         tensor.index(0, 0).spec().is_contiguous != 0 &&
                         (rows == 1 || spec.strides[0] >= columns * channels);
  const Tensor shared = can_share ? tensor : tensor.clone();
  spec = detail::ready_spec(shared, true);
  const auto step = static_cast<size_t>((rows == 1 ? columns * channels : spec.strides[0]) * bytes);
  cv::Mat matrix(static_cast<int>(rows), static_cast<int>(columns), type, spec.data, step);
  auto loan = std::make_unique<detail::OpenCvLoan>(shared);
  matrix.u = new cv::UMatData(loan.get());
  [[maybe_unused]] const auto* given_away = loan.release();
  matrix.u->data = matrix.u->origdata = matrix.data;
  matrix.u->size = static_cast<size_t>(matrix.dataend - matrix.datastart);
  matrix.u->refcount = 1;
  return matrix;
}

/// Shares a matrix's bytes, and keeps them alive if OpenCV counts them. Its channels are a last
/// axis, unless it has one.
TENSORBUF_IN_CALLERS_MODULE inline Tensor from_opencv(const cv::Mat& matrix) {
  constexpr auto kTypes = detail::opencv_types();
  if (static_cast<size_t>(matrix.depth()) >= kTypes.size())
    throw Error(TB_CODE_UNIMPLEMENTED, "tensorbuf lacks the matrix's depth");
  const int32_t dtype = kTypes[static_cast<size_t>(matrix.depth())];
  if (matrix.dims == 0) return Tensor::allocate(dtype, {0, 0});
  Dims dims, strides;
  for (int axis = 0; axis < matrix.dims; ++axis) {
    dims.push_back(matrix.size[axis]);
    strides.push_back(static_cast<int64_t>(matrix.step1(axis)));
  }
  if (matrix.channels() > 1) {
    dims.push_back(matrix.channels());
    strides.push_back(1);
  }
  return detail::strided(dtype, dims, strides, matrix.data, matrix);
}

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
