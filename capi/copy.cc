#include "tensorbuf/copy.h"

#include "capi/internal/call.h"
#include "core/kernels/copy.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_CopyTensor(TB_Tensor to, TB_Tensor from, uint32_t flags) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, to, "to");
    const Pinned<Tensor> source(call, from, "from");
    copy_tensor(*target, *source, copy_options(flags));
  });
}

TB_EXPORT TB_Status TB_CloneTensor(TB_Tensor tensor, int32_t dtype, uint32_t flags,
                                   TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    return clone_tensor(*source, dtype == 0 ? source->type() : element_type(dtype),
                        copy_options(flags));
  });
}

TB_EXPORT TB_Status TB_TensorRead(TB_Tensor tensor, void* to, size_t length) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    read_bytes(*source, {static_cast<std::byte*>(length > 0 ? non_null(to, "to") : to), length});
  });
}

TB_EXPORT TB_Status TB_TensorWrite(TB_Tensor tensor, const void* from, size_t length) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    write_bytes(*target, {static_cast<const std::byte*>(length > 0 ? non_null(from, "from") : from),
                          length});
  });
}
