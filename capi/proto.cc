#include "tensorbuf/proto.h"

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/interop/proto.h"
#include "core/memory/buffer_export.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_FillAllocationDescription(TB_Handle storage_or_tensor, TB_Buffer* buffer) {
  return guard([&](const Call& call) {
    const Pinned<Object> held(call, storage_or_tensor, "storage_or_tensor", kStorageOrTensor);
    expect_empty(buffer, "buffer");
    const auto* tensor = held.kind() == TB_KIND_TENSOR ? &static_cast<Tensor&>(*held) : nullptr;
    const Storage& storage = tensor ? tensor->storage() : static_cast<Storage&>(*held);
    if (tensor && tensor->is_dataless()) {
      fail(TB_CODE_FAILED_PRECONDITION, "there is no allocation for ", tensor->describe());
    }
    const bool is_only = tensor ? tensor->is_only_reference() : storage.is_only_reference();
    *buffer = export_buffer(*encode_allocation_description(storage, is_only));
  });
}

TB_EXPORT TB_Status TB_FillTensorDescription(TB_Tensor tensor, TB_Buffer* buffer) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    expect_empty(buffer, "buffer");
    *buffer = export_buffer(*encode_tensor_description(*source));
  });
}

TB_EXPORT TB_Status TB_ToTensorProto(TB_Tensor tensor, TB_Buffer* buffer) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    expect_empty(buffer, "buffer");
    const HostWork reading(*source);
    *buffer = export_buffer(*encode_tensor_proto(*source));
  });
}

TB_EXPORT TB_Status TB_FromTensorProto(const void* data, size_t length, size_t max_implied_bytes,
                                       TB_Tensor* out) {
  constexpr size_t kDefaultMaxImpliedBytes = size_t{256} << 20;
  return create(out, [&](const Call& /*call*/) {
    const auto bytes = array_argument(static_cast<const char*>(data), length, "data");
    return decode_tensor_proto({bytes.data(), bytes.size()}, max_implied_bytes == 0
                                                                 ? kDefaultMaxImpliedBytes
                                                                 : max_implied_bytes);
  });
}
