// Tensors exchanged with ONNX Runtime's C API, through its header-only C++ wrapper.
#include <gtest/gtest.h>
#include <onnxruntime_cxx_api.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "support.h"
#include "tensorbuf/tensorbuf.h"

namespace {

struct SharedType {
  int32_t ours;
  ONNXTensorElementDataType theirs;
};

constexpr SharedType kCastableTypes[] = {
    {TB_BOOL, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
    {TB_INT2, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2},
    {TB_INT4, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4},
    {TB_INT8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
    {TB_INT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
    {TB_INT32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
    {TB_INT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
    {TB_UINT2, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2},
    {TB_UINT4, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4},
    {TB_UINT8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
    {TB_UINT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16},
    {TB_UINT32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32},
    {TB_UINT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64},
    {TB_BFLOAT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
    {TB_FLOAT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
    {TB_FLOAT32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
    {TB_FLOAT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
    {TB_FLOAT8_E4M3FN, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN},
    {TB_FLOAT8_E4M3FNUZ, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ},
    {TB_FLOAT8_E5M2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2},
    {TB_FLOAT8_E5M2FNUZ, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ},
};
// Cast does not take these.
constexpr SharedType kNamedOnlyTypes[] = {
    {TB_COMPLEX64, ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX64},
    {TB_COMPLEX128, ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX128},
    {TB_FLOAT4_E2M1FN, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1},
};

// This release makes values by ONNX's numbers, though it reports them by its header's.
ONNXTensorElementDataType OnnxType(TB_Tensor tensor) {
  return static_cast<ONNXTensorElementDataType>(
      TB_TypeToForeign(TB_TensorType(tensor), TB_SYSTEM_ONNX));
}

Ort::MemoryInfo Cpu() { return Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault); }

// The value borrows the bytes: `tensor` must outlive it.
Ort::Value Lend(TB_Tensor tensor) {
  const int64_t count = TB_Dim(tensor, 0);
  return Ort::Value::CreateTensor(Cpu(), const_cast<void*>(TB_TensorData(tensor)),
                                  TB_TensorByteSize(tensor), &count, 1, OnnxType(tensor));
}

// ONNX Runtime's deallocator is an allocator, whose Free it calls when the value goes.
struct Owner : OrtAllocator {
  explicit Owner(TB_Tensor tensor) : OrtAllocator{} {
    Check(TB_Retain(tensor, &handle));
    version = ORT_API_VERSION;
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const Owner*>(self)->cpu;
    };
    Free = [](OrtAllocator* self, void*) { Check(TB_Release(static_cast<Owner*>(self)->handle)); };
  }

  Ort::Value NewValue() {
    const int64_t count = TB_Dim(handle, 0);
    return Ort::Value::CreateTensor(this, TB_TensorMutableData(handle), TB_TensorByteSize(handle),
                                    &count, 1, OnnxType(handle));
  }

  TB_Tensor handle = 0;
  Ort::MemoryInfo cpu = Cpu();
};

TB_Tensor Adopt(Ort::Value value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const std::vector<int64_t> dims = info.GetShape();
  TB_Tensor tensor = 0;
  Check(TB_NewTensor(
      TB_TypeFromForeign(info.GetElementType(), TB_SYSTEM_ONNXRUNTIME), dims.data(),
      static_cast<int32_t>(dims.size()), value.GetTensorMutableRawData(),
      value.GetTensorSizeInBytes(),
      [](void*, size_t, void* arg) { Ort::GetApi().ReleaseValue(static_cast<OrtValue*>(arg)); },
      static_cast<OrtValue*>(value), &tensor));
  value.release();
  return tensor;
}

class OnnxRuntime : public LeakCheckedTest {
 protected:
  OnnxRuntime() { env_.DisableTelemetryEvents(); }

  // Runs a model in a session that ends before this returns. An empty `y` gets a new value.
  void RunModel(const std::string& name, const Ort::Value& x, Ort::Value& y) {
    const std::string path = MODELS "/" + name + ".onnx";
    Ort::Session session(env_, path.c_str(), Ort::SessionOptions());
    const char* input = "x";
    const char* output = "y";
    session.Run(Ort::RunOptions(), &input, &x, 1, &output, &y, 1);
  }

 private:
  Ort::Env env_;
};

TEST_F(OnnxRuntime, TypesMapToItsNumbers) {
  const auto expect_mapped = [](const auto& types) {
    for (const auto& [ours, theirs] : types) {
      EXPECT_EQ(TB_TypeToForeign(ours, TB_SYSTEM_ONNXRUNTIME), theirs);
      EXPECT_EQ(TB_TypeFromForeign(theirs, TB_SYSTEM_ONNXRUNTIME), ours);
    }
  };
  expect_mapped(kCastableTypes);
  expect_mapped(kNamedOnlyTypes);
  EXPECT_EQ(TB_TypeFromForeign(ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED, TB_SYSTEM_ONNXRUNTIME), -1);
  EXPECT_EQ(TB_TypeFromForeign(ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, TB_SYSTEM_ONNXRUNTIME),
            TB_STRING);
}

TEST_F(OnnxRuntime, MisreadsItsOwnNumbersForTwoBitTypes) {
  uint8_t byte = 0;
  const int64_t count = 4;
  const auto type_made = [&](ONNXTensorElementDataType type) {
    const Ort::Value value = Ort::Value::CreateTensor(Cpu(), &byte, 1, &count, 1, type);
    return value.GetTensorTypeAndShapeInfo().GetElementType();
  };
  EXPECT_EQ(type_made(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2), ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2);
  EXPECT_THROW(type_made(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2), Ort::Exception);
}

TEST_F(OnnxRuntime, RunsOnOurInputAndIntoOurOutput) {
  TB_Tensor input = NewFloats({1, -2, 3});
  TB_Tensor output = NewFloats({0, 0, 0});
  const Ort::Value x = Lend(input);
  Ort::Value y = Lend(output);
  RunModel("square", x, y);
  EXPECT_EQ(x.GetTensorRawData(), TB_TensorData(input));
  EXPECT_EQ(y.GetTensorRawData(), TB_TensorData(output));
  EXPECT_EQ(Floats(input), (std::vector<float>{1, -2, 3}));
  EXPECT_EQ(Floats(output), (std::vector<float>{1, 4, 9}));
  Check(TB_Release(input));
  Check(TB_Release(output));
}

TEST_F(OnnxRuntime, DoesNotCopyMisalignedData) {
  TB_Tensor tensor = NewFloats({1, 2, 3});
  TB_Tensor tail = Tail(tensor);
  Ort::Value value = Lend(tail);
  EXPECT_EQ(value.GetTensorRawData(), TB_TensorData(tail));
  RunModel("square", Lend(tail), value);
  EXPECT_EQ(Floats(tensor), (std::vector<float>{1, 4, 9}));
  Check(TB_Release(tail));
  Check(TB_Release(tensor));
}

TEST_F(OnnxRuntime, ReadsEachTypeAsWeWriteIt) {
  for (const auto& [ours, theirs] : kCastableTypes) {
    SCOPED_TRACE(TB_TypeName(ours));
    // Every type holds 0 and 1. The pattern tells the order of packed elements, and the count
    // leaves the last byte part full.
    const std::vector<float> values = {1, 0, 0, 0, 1, 1, 0, 1, 1};
    TB_Tensor source = NewFloats(values);
    TB_Tensor typed = 0;
    Check(TB_CloneTensor(source, ours, 0, &typed));
    const Ort::Value x = Lend(typed);
    EXPECT_EQ(x.GetTensorTypeAndShapeInfo().GetElementType(), theirs);
    EXPECT_EQ(x.GetTensorSizeInBytes(), TB_TensorByteSize(typed));
    Ort::Value y;
    RunModel("cast_" + std::to_string(OnnxType(typed)), x, y);
    EXPECT_EQ(Floats(y.GetTensorRawData(), std::ssize(values)), values);
    Check(TB_Release(source));
    Check(TB_Release(typed));
  }
}

TEST_F(OnnxRuntime, ItsOutputOutlivesItsSessionInOurHands) {
  TB_Tensor input = NewFloats({1, 2, 3});
  Ort::Value y;
  RunModel("square", Lend(input), y);
  const void* address = y.GetTensorRawData();
  TB_Tensor output = Adopt(std::move(y));
  EXPECT_EQ(TB_TensorData(output), address);
  EXPECT_EQ(Floats(output), (std::vector<float>{1, 4, 9}));
  Check(TB_Release(input));
  Check(TB_Release(output));
}

TEST_F(OnnxRuntime, ItsValueOutlivesOurHandle) {
  TB_Tensor tensor = NewFloats({1, 2, 3});
  Owner owner(tensor);
  const Ort::Value value = owner.NewValue();
  Check(TB_Release(tensor));
  EXPECT_EQ(StoragesOfThisTest(), 1);
  EXPECT_EQ(Floats(value.GetTensorRawData(), 3), (std::vector<float>{1, 2, 3}));
}

TEST_F(OnnxRuntime, OurHandleOutlivesItsValue) {
  TB_Tensor tensor = NewFloats({1, 2, 3});
  Owner owner(tensor);
  TB_Tensor back = Adopt(owner.NewValue());
  EXPECT_EQ(TB_TensorData(back), TB_TensorData(tensor));
  EXPECT_EQ(TB_IsOnlyReference(tensor), 0);
  Check(TB_Release(back));
  EXPECT_EQ(TB_IsOnlyReference(tensor), 1);
  Check(TB_Release(tensor));
}

}  // namespace
