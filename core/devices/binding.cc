#include "core/devices/binding.h"

#include "core/base/lock.h"
#include "core/devices/delegate_storage.h"
#include "core/devices/tracker.h"

namespace tb {
namespace {

void check_buffer_handle(int64_t buffer_handle) {
  if (buffer_handle < TB_NO_BUFFER_HANDLE) {
    fail_argument("buffer_handle ", buffer_handle, " is negative, and not TB_NO_BUFFER_HANDLE");
  }
}

// Nothing fails once the buffer is bound, so a failed call never frees the caller's buffer.
void give_buffer(const Storage& root, const Delegate& delegate, int64_t buffer_handle,
                 std::optional<Side> newer) {
  Tracker& tracker = Tracker::of(root);
  if (!tracker.delegate()) {
    const bool is_new = buffer_handle == TB_NO_BUFFER_HANDLE;
    if (is_new) buffer_handle = delegate.allocate(root.size());
    {
      const Locked locked(Lock::kReadiness);
      if (!tracker.delegate()) return tracker.bind(delegate, buffer_handle, newer);
    }
    if (is_new) delegate.free_buffer(buffer_handle);  // another thread was quicker
  }
  fail(TB_CODE_ALREADY_EXISTS, "the storage is already bound to ", tracker.delegate()->describe());
}

}  // namespace

Ref<Storage> new_delegate_storage(const Delegate& delegate, int64_t buffer_handle, size_t size,
                                  const Allocator* allocator, bool read_only) {
  check_buffer_handle(buffer_handle);
  if (size > kMaxBytes) fail_allocation(size, kMinAlignment);
  Ref<Storage> root(new DelegateStorage(static_cast<int64_t>(size), allocator, read_only));
  const bool has_bytes = buffer_handle != TB_NO_BUFFER_HANDLE;
  give_buffer(*root, delegate, buffer_handle,
              has_bytes ? std::optional(Side::kDevice) : std::nullopt);
  return root;
}

void bind_delegate(const Storage& storage, const Delegate& delegate, int64_t buffer_handle) {
  check_buffer_handle(buffer_handle);
  storage.check_on_host();
  if (storage.size() != storage.root().size()) {
    fail(TB_CODE_FAILED_PRECONDITION, "a delegate takes a whole root, but this is a ",
         storage.describe(), "; bind its root, or a clone");
  }
  give_buffer(storage.root(), delegate, buffer_handle, Side::kHost);
}

const Delegate* delegate_of(const Storage& storage) {
  const Tracker* tracker = Tracker::find(storage);
  return tracker ? tracker->delegate() : nullptr;
}

int64_t buffer_handle_of(const Storage& storage) {
  const Tracker* tracker = Tracker::find(storage);
  return tracker ? tracker->buffer_handle() : int64_t{TB_NO_BUFFER_HANDLE};
}

bool is_stale(const Storage& storage) {
  const Tracker* tracker = Tracker::find(storage);
  if (!tracker) return false;
  const Locked locked(Lock::kReadiness);
  return tracker->is_stale();
}

}  // namespace tb
