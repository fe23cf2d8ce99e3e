// The calls of calls.cc, in the C APIs of TensorFlow, ONNX Runtime and tvm-ffi.
#include <onnxruntime_c_api.h>
#include <tensorflow/c/tf_tensor.h>
#include <tvm/ffi/c_api.h>

#include <memory>

#include "calls.h"

namespace {

void add_tensorflow() {
  const auto allocate = [] { return TF_AllocateTensor(TF_FLOAT, kDims, 2, sizeof elements); };
  const auto release = [](TF_Tensor* tensor) {
    require(tensor != nullptr, "a call of TensorFlow failed");
    TF_DeleteTensor(tensor);
  };
  add_call("allocate/TensorFlow", [=] { release(allocate()); });
  add_call("wrap/TensorFlow", [=] {
    const auto ignore = [](void*, size_t, void*) {};
    release(TF_NewTensor(TF_FLOAT, kDims, 2, elements, sizeof elements, ignore, nullptr));
  });
  add_call("data/TensorFlow",
           [held = allocate()] { benchmark::DoNotOptimize(TF_TensorData(held)); });
}

void add_onnx_runtime() {
  constexpr auto kType = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  const auto check = [](OrtStatus* status) { require(!status, "a call of ONNX Runtime failed"); };
  const OrtApi* ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtAllocator* allocator = nullptr;
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  const auto allocate = [=] {
    OrtValue* value = nullptr;
    check(ort->CreateTensorAsOrtValue(allocator, kDims, 2, kType, &value));
    return value;
  };
  add_call("allocate/ONNX Runtime", [=] { ort->ReleaseValue(allocate()); });
  add_call("wrap/ONNX Runtime", [=, cpu = allocator->Info(allocator)] {
    OrtValue* value = nullptr;
    check(ort->CreateTensorWithDataAsOrtValue(cpu, elements, sizeof elements, kDims, 2, kType,
                                              &value));
    ort->ReleaseValue(value);
  });
  add_call("data/ONNX Runtime", [=, held = allocate()] {
    void* data = nullptr;
    check(ort->GetTensorMutableData(held, &data));
    benchmark::DoNotOptimize(data);
  });
}

// tvm-ffi's C API has no allocator, and takes memory only through DLPack. Its cheapest use is one
// malloc for the struct, the dims and any elements, which is also how it may outlive the caller.
void hold_in_tvm_ffi(void* data) {
  struct Block {
    DLManagedTensorVersioned managed;
    int64_t dims[2];
    int64_t strides[2];
  };
  size_t spare = data ? 0 : sizeof elements + 63;
  auto* block = static_cast<Block*>(std::malloc(sizeof(Block) + spare));
  require(block != nullptr, "out of memory");
  if (void* end = block + 1; !data) data = std::align(64, sizeof elements, end, spare);
  const auto deleter = [](DLManagedTensorVersioned* self) { std::free(self); };
  const DLTensor view{data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, block->dims, block->strides, 0};
  *block = {{{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, nullptr, deleter, 0, view},
            {kDims[0], kDims[1]},
            {kDims[1], 1}};
  TVMFFIObjectHandle tensor = nullptr;
  require(TVMFFITensorFromDLPackVersioned(&block->managed, 0, 0, &tensor) == 0 &&
              TVMFFIObjectDecRef(tensor) == 0,
          "a call of tvm-ffi failed");
}

[[maybe_unused]] const bool kAdded = [] {
  add_tensorflow();
  add_onnx_runtime();
  add_call("allocate/tvm-ffi", [] { hold_in_tvm_ffi(nullptr); });
  add_call("wrap/tvm-ffi", [] { hold_in_tvm_ffi(elements); });
  return true;
}();

}  // namespace
