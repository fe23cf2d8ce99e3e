// DLPack 1.x and its legacy struct, in and out. The layouts are declared here because the header
// that distributions ship is older than versioned tensors.
#pragma once

#include <cstdint>

#include "core/tensor/tensor.h"

struct DLTensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t ndim;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(DLManagedTensor*);
};

struct DLManagedTensorVersioned {
  uint32_t major;
  uint32_t minor;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  uint64_t flags;
  DLTensor dl_tensor;
};

static_assert(sizeof(DLManagedTensor) == 64 && sizeof(DLManagedTensorVersioned) == 80);

namespace tb {

// `Managed` is either managed struct.
template <class Managed>
Managed* export_dlpack(const Tensor& tensor);

// The deleter is never called if these throw.
Ref<Tensor> import_dlpack(DLManagedTensorVersioned& managed);
Ref<Tensor> import_dlpack(DLManagedTensor& managed);

}  // namespace tb
