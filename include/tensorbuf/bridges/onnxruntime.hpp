// To and from ONNX Runtime's Ort::Value. It needs release 1.22.
#ifndef TENSORBUF_BRIDGES_ONNXRUNTIME_HPP_
#define TENSORBUF_BRIDGES_ONNXRUNTIME_HPP_

#include <onnxruntime_cxx_api.h>

#include <memory>
#include <utility>

#include "tensorbuf/bridges/shared.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

namespace detail {

// ONNX Runtime gives a value's bytes back through an allocator. This one lives until it has.
struct OrtLoan : OrtAllocator {
  Tensor tensor;
  Ort::MemoryInfo cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
};

}  // namespace detail

/// Shares the bytes if they are contiguous and aligned, and otherwise copies them. The value keeps
/// them alive. It has no read-only mark, so use that of a read-only tensor only as an input.
inline Ort::Value to_onnxruntime(const Tensor& tensor) {
  const int32_t bits = TB_TypeBits(tensor.dtype());
  // Some releases of ONNX Runtime would mix up the two 2-bit types.
  if (tensor.dtype() == TB_STRING || bits == 2)
    throw Error(TB_CODE_UNIMPLEMENTED, "ONNX Runtime cannot share " + tensor.describe());
  const auto type =
      static_cast<ONNXTensorElementDataType>(detail::foreign_type(tensor, TB_SYSTEM_ONNXRUNTIME));
  auto loan = std::make_unique<detail::OrtLoan>();
  loan->tensor = detail::packed(tensor, static_cast<uintptr_t>(bits + 7) / 8);
  const TB_TensorSpec spec = loan->tensor.spec();
  if (spec.element_count == 0) {  // It would never be freed.
    return Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), spec.dims,
                                    static_cast<size_t>(spec.rank), type);
  }
  loan->version = ORT_API_VERSION;
  loan->Free = [](OrtAllocator* self, void* /*data*/) {
    delete static_cast<detail::OrtLoan*>(self);
  };
  loan->Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
    return static_cast<const detail::OrtLoan*>(self)->cpu;
  };
  Ort::Value value =
      Ort::Value::CreateTensor(loan.get(), spec.data, static_cast<size_t>(spec.byte_size),
                               spec.dims, static_cast<size_t>(spec.rank), type);
  [[maybe_unused]] const auto* given_away = loan.release();
  return value;
}

/// Takes over a dense tensor in the CPU's memory, with no copy. It may outlive its session.
TENSORBUF_IN_CALLERS_MODULE inline Tensor from_onnxruntime(Ort::Value value) {
  if (!value || !value.IsTensor() ||
      value.GetTensorMemoryInfo().GetDeviceType() != OrtMemoryInfoDeviceType_CPU)
    throw Error(TB_CODE_FAILED_PRECONDITION, "the OrtValue is no dense tensor in the CPU's memory");
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const Description description{detail::own_type(info.GetElementType(), TB_SYSTEM_ONNXRUNTIME),
                                info.GetShape()};
  if (description.dtype == TB_STRING) {
    std::vector<std::string> strings(info.GetElementCount());
    for (size_t i = 0; i < strings.size(); ++i) strings[i] = value.GetStringTensorElement(i);
    return Tensor::from_strings(description.dims, strings);
  }
  void* const data = value.GetTensorMutableRawData();
  const size_t size =
      (info.GetElementCount() * static_cast<size_t>(TB_TypeBits(description.dtype)) + 7) / 8;
  return Tensor::create(description, Storage::own(data, size, std::move(value)));
}

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
