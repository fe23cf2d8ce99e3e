#include "tensorbuf/handle.h"

#include "capi/internal/call.h"
#include "core/devices/fence.h"
#include "core/memory/release_queue.h"
#include "core/os/exit.h"
#include "core/tensor/view.h"

using namespace tb;
using namespace tb::capi;

namespace {

// Runs `get` on the storage or tensor behind a handle.
template <class Get>
auto peek_memory(TB_Handle handle, Get get, const char* function = __builtin_FUNCTION()) {
  const auto get_typed = [&](const Peek& held) {
    return held.kind() == TB_KIND_STORAGE ? get(static_cast<const Storage&>(held.object()))
                                          : get(static_cast<const Tensor&>(held.object()));
  };
  return peek_any(handle, kStorageOrTensor, get_typed, function);
}

const Storage* root_of(const Storage& storage) { return &storage.root(); }
const Storage* root_of(const Tensor& tensor) { return &tensor.storage().root(); }

void release(const Call& call, TB_Handle handle) {
  if (handle == 0) return;
  if (!release_handle(call.thread, handle)) fail_handle(call, handle, "", kAnyKind);
  if (debug::enabled) debug::note_released(handle, call.function);
}

}  // namespace

TB_EXPORT [[gnu::flatten]] TB_Status TB_Retain(TB_Handle handle, TB_Handle* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Object> object(call, handle, "");
    return AnyObject(share(*object), object.kind());
  });
}

TB_EXPORT TB_Status TB_RetainReadOnly(TB_Handle handle, TB_Handle* out) {
  return create(out, [&](const Call& call) -> AnyObject {
    const Pinned<Object> object(call, handle, "", kStorageOrTensor);
    if (object.kind() == TB_KIND_TENSOR) return read_only_view(static_cast<Tensor&>(*object));
    return static_cast<Storage&>(*object).restricted(true);
  });
}

TB_EXPORT [[gnu::flatten]] TB_Status TB_Release(TB_Handle handle) {
  return guard([&](const Call& call) { release(call, handle); });
}

TB_EXPORT void TB_ReleaseDeallocator(void* /*data*/, size_t /*length*/, void* arg) {
  guard([&](const Call& call) { release(call, reinterpret_cast<uintptr_t>(arg)); });
}

TB_EXPORT int32_t TB_HandleKind(TB_Handle handle) {
  return peek_any(handle, kAnyKind, [](const Peek& held) { return held.kind(); });
}

TB_EXPORT int32_t TB_SharesRoot(TB_Handle first, TB_Handle second) {
  const auto root = [](const auto& object) { return root_of(object); };
  const auto* first_root = peek_memory(first, root);
  const auto* second_root = peek_memory(second, root);
  // Had the first been released in between, the second's root could be new at the same address.
  if (!first_root || !second_root || !is_live(first)) return -1;
  return first_root == second_root ? 1 : 0;
}

TB_EXPORT int32_t TB_IsOnlyReference(TB_Handle handle) {
  return peek_memory(handle, [](const auto& object) { return object.is_only_reference() ? 1 : 0; });
}

TB_EXPORT int64_t TB_Describe(TB_Handle handle, char* out, size_t capacity) {
  return peek_text<Object>(handle, out, capacity,
                           [](const Object& object) { return object.describe(); });
}

TB_EXPORT TB_Status TB_GetPollDescriptor(TB_Handle fence_or_queue, int32_t* descriptor) {
  if (descriptor) *descriptor = -1;
  return guard([&](const Call& call) {
    non_null(descriptor, "descriptor");
    const Pinned<Object> source(call, fence_or_queue, "fence_or_queue",
                                kKindsOf<Fence> | kKindsOf<ReleaseQueue>);
    *descriptor = source.kind() == TB_KIND_FENCE ? static_cast<Fence&>(*source).descriptor()
                                                 : static_cast<ReleaseQueue&>(*source).descriptor();
  });
}

TB_EXPORT TB_Status TB_PrepareForExit(void) {
  return guard([](const Call& /*call*/) { os::prepare_for_exit(); });
}
