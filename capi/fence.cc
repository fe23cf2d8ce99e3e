#include "tensorbuf/fence.h"

#include "capi/internal/call.h"
#include "core/devices/fence.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_NewFence(TB_Signal* signal, TB_Fence* fence) {
  if (signal) *signal = 0;
  if (fence) *fence = 0;
  return guard([&](const Call& call) {
    if (non_null(signal, "signal") == non_null(fence, "fence")) {
      fail_argument("signal and fence are the same place");
    }
    NewHandle signal_handle(call.thread);
    NewHandle fence_handle(call.thread);
    Ref<Fence> made(new Fence);
    *signal = issue(call, signal_handle, Ref(new Signal(made)));
    *fence = issue(call, fence_handle, std::move(made));
  });
}

TB_EXPORT TB_Status TB_SignalFence(TB_Signal signal, TB_Status result) {
  return guard(
      [&](const Call& call) { Pinned<Signal>(call, signal, "signal")->give(call.thread, result); });
}

TB_EXPORT int32_t TB_FenceIsDone(TB_Fence fence) {
  return peek<Fence>(fence, [](const Fence& held) { return held.is_done() ? 1 : 0; });
}

TB_EXPORT TB_Status TB_WaitForFence(TB_Fence fence, int64_t timeout_ns) {
  return guard([&](const Call& call) {
    Pinned<Fence>(call, fence, "fence")->wait(os::Deadline(timeout_ns));
  });
}

TB_EXPORT TB_Status TB_OnFenceDone(TB_Fence fence, void (*callback)(TB_Status result, void* arg),
                                   void* arg, uint32_t flags) {
  return guard([&](const Call& call) {
    const Pinned<Fence> source(call, fence, "fence");
    const bool must_hold_module = Flags(flags, TB_MEMORY_KEEP_MODULE).has(TB_MEMORY_KEEP_MODULE);
    non_null(callback, "callback");
    source->call_when_done(call.thread, callback, arg, os::hold_module(callback, must_hold_module));
  });
}

TB_EXPORT TB_Status TB_QueueOnFenceDone(TB_Fence fence, TB_ReleaseQueue queue, uint64_t token) {
  return guard([&](const Call& call) {
    const Pinned<Fence> source(call, fence, "fence");
    source->queue_when_done(call.thread, {*Pinned<ReleaseQueue>(call, queue, "queue"), token});
  });
}
