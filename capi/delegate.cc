#include "tensorbuf/delegate.h"

#include "capi/internal/allocation.h"
#include "capi/internal/call.h"
#include "core/devices/binding.h"
#include "core/devices/readiness.h"

using namespace tb;
using namespace tb::capi;

namespace {

// A handle that is released when this goes, unless a callback has done that already.
class ScopedHandle {
 public:
  ScopedHandle(const Call& call, TB_Handle handle) : call_(call), handle_(handle) {}
  ScopedHandle(const ScopedHandle&) = delete;
  ScopedHandle& operator=(const ScopedHandle&) = delete;
  ~ScopedHandle() {
    if (release_handle(call_.thread, handle_) && debug::enabled) {
      debug::note_released(handle_, call_.function);
    }
  }

 private:
  const Call& call_;
  TB_Handle handle_;
};

class CallerDelegate final : public Delegate {
 public:
  CallerDelegate(const TB_DelegateSpec& spec, bool must_hold_modules)
      : Delegate(spec, must_hold_modules) {}

 private:
  TB_Status call(CopyCallback callback, TB_DelegateCopy& copy, const Storage& root,
                 Ref<Fence>& pending) const override {
    const Call call{Thread::current(), "a delegate's copy"};
    NewHandle slot(call.thread);
    copy.storage = issue(call, slot, root.restricted(true));
    const ScopedHandle lent(call, copy.storage);
    const TB_Status status = callback(&copy, spec().arg);
    if (const Pin pin(copy.pending); pin.kind() == TB_KIND_FENCE) {
      const ScopedHandle given(call, copy.pending);
      pending = share(static_cast<Fence&>(pin.object()));
    }
    return status;
  }
};

const Delegate& bound_delegate(const Tensor& tensor) {
  const Delegate* delegate = delegate_of(tensor.storage());
  if (!delegate) fail(TB_CODE_FAILED_PRECONDITION, tensor.describe(), " has no delegate");
  return *delegate;
}

}  // namespace

TB_EXPORT TB_Status TB_NewDelegate(const TB_DelegateSpec* spec, uint32_t flags, TB_Delegate* out) {
  return create(out, [&](const Call& /*call*/) {
    const TB_DelegateSpec given = read_struct(spec, "spec");
    non_null(given.name, "spec->name");
    non_null(given.copy_from, "spec->copy_from");
    const bool must_hold_modules = Flags(flags, TB_MEMORY_KEEP_MODULE).has(TB_MEMORY_KEEP_MODULE);
    return Ref<Delegate>(new CallerDelegate(given, must_hold_modules));
  });
}

TB_EXPORT TB_Status TB_GetDelegateSpec(TB_Delegate delegate, TB_DelegateSpec* spec) {
  return guard([&](const Call& call) {
    write_struct(spec, "spec", Pinned<Delegate>(call, delegate, "delegate")->spec());
  });
}

TB_EXPORT TB_Status TB_NewDelegateStorage(TB_Delegate delegate, int64_t buffer_handle, size_t size,
                                          TB_Allocator allocator, uint32_t flags, TB_Storage* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Delegate> owner(call, delegate, "delegate");
    expect_no_flags(flags & ~TB_MEMORY_READ_ONLY);
    const Allocation host(call, allocator, 0, flags);
    return new_delegate_storage(*owner, buffer_handle, size, host.options().allocator,
                                host.options().read_only);
  });
}

TB_EXPORT TB_Status TB_BindDelegate(TB_Handle storage_or_tensor, TB_Delegate delegate,
                                    int64_t buffer_handle) {
  return guard([&](const Call& call) {
    const PinnedMemory memory(call, storage_or_tensor, "storage_or_tensor");
    bind_delegate(memory.storage(), *Pinned<Delegate>(call, delegate, "delegate"), buffer_handle);
  });
}

TB_EXPORT TB_Status TB_TensorDelegate(TB_Tensor tensor, TB_Delegate* out) {
  if (out) *out = 0;
  return guard([&](const Call& call) {
    non_null(out, "out");
    const Pinned<Tensor> source(call, tensor, "tensor");
    if (const Delegate* delegate = delegate_of(source->storage())) {
      NewHandle handle(call.thread);
      *out = issue(call, handle, share(*delegate));
    }
  });
}

TB_EXPORT int64_t TB_TensorBufferHandle(TB_Tensor tensor) {
  return peek<Tensor>(tensor, [](const Tensor& held) { return buffer_handle_of(held.storage()); });
}

TB_EXPORT TB_Status TB_TensorWaitForDeviceReady(TB_Tensor tensor, TB_Delegate delegate,
                                                int32_t access, int64_t timeout_ns,
                                                int64_t* buffer_handle, size_t* offset) {
  if (buffer_handle) *buffer_handle = TB_NO_BUFFER_HANDLE;
  if (offset) *offset = 0;
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    const Pinned<Delegate> expected(call, delegate, "delegate");
    const Use use = use_of(*target, Side::kDevice, access);
    if (const Delegate& bound = bound_delegate(*target); &bound != &*expected) {
      fail(TB_CODE_FAILED_PRECONDITION, "the tensor is bound to ", bound.describe(),
           ", which is not the one given");
    }
    const Storage& storage = target->storage();
    begin_use(storage, use, timeout_ns);
    if (buffer_handle) *buffer_handle = buffer_handle_of(storage);
    if (offset) *offset = storage.address() - storage.root().address() + target->byte_offset();
  });
}

TB_EXPORT int32_t TB_TensorIsStale(TB_Tensor tensor) {
  return peek<Tensor>(tensor, [](const Tensor& held) { return is_stale(held.storage()) ? 1 : 0; });
}

TB_EXPORT TB_Status TB_TensorSetStale(TB_Tensor tensor) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    bound_delegate(*target);
    if (target->is_read_only()) target->check_writable();
    accept_write(target->storage(), Side::kDevice);
  });
}
