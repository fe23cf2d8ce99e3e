#include "tensorbuf/readiness.h"

#include <optional>

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/devices/tracker.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_TensorAttachFence(TB_Tensor tensor, TB_Fence fence, int32_t access,
                                         TB_Tensor* out) {
  if (out) *out = 0;
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    const Pinned<Fence> pending(call, fence, "fence");
    std::optional<NewHandle> handle;
    if (out) handle.emplace(call.thread);
    Ref<Tensor> view = attach_fence(*target, *pending, access);
    if (handle) *out = issue(call, *handle, std::move(view));
  });
}

TB_EXPORT TB_Status TB_TensorWaitForAccess(TB_Tensor tensor, int32_t access, int64_t timeout_ns) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    wait_until_ready(target->storage(), use_of(*target, Side::kHost, access), timeout_ns);
  });
}

TB_EXPORT const int64_t* TB_UnreadyCountAddress() { return Tracker::address_of_roots_to_ask(); }

TB_EXPORT int64_t TB_TensorVersion(TB_Tensor tensor) {
  return peek<Tensor>(tensor, [](const Tensor& held) { return held.storage().version(); });
}

TB_EXPORT int32_t TB_TensorHasChanged(TB_Tensor tensor) {
  return peek<Tensor>(tensor,
                      [](const Tensor& held) { return held.storage().has_changed() ? 1 : 0; });
}

TB_EXPORT TB_Status TB_TensorSetChanged(TB_Tensor tensor, int32_t changed) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    if (changed == 0) return target->storage().clear_changed();
    if (changed != 1) fail_argument("changed is ", changed, ", neither 0 nor 1");
    accept_write(target->storage(), Side::kHost);
  });
}
