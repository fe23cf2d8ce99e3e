#include "core/devices/delegate.h"

#include <memory>

#include "core/base/error.h"
#include "core/os/exit.h"

namespace tb {

Delegate::Delegate(const TB_DelegateSpec& spec, bool must_hold_modules)
    : spec_(spec), name_(spec.name) {
  spec_.name = name_.c_str();
  const auto hold = [&](auto callback) { return os::hold_module(callback, must_hold_modules); };
  modules_ = {hold(spec.allocate), hold(spec.copy_from), hold(spec.copy_to), hold(spec.free_buffer),
              hold(spec.destroy)};
}

void Delegate::check(TB_Status status, std::string_view action) const {
  if (status != 0) fail_status(status, describe(), " could not ", action);
}

int64_t Delegate::allocate(size_t size) const {
  if (!spec_.allocate) fail(TB_CODE_UNIMPLEMENTED, describe(), " has no allocate callback");
  if (!os::can_call(spec_.allocate)) fail(TB_CODE_UNAVAILABLE, "the process is exiting");
  int64_t buffer_handle = TB_NO_BUFFER_HANDLE;
  const std::string action = concat("allocate ", size, " bytes");
  check(spec_.allocate(size, spec_.arg, &buffer_handle), action);
  if (buffer_handle < 0) {
    fail(TB_CODE_INTERNAL, describe(), " gave the negative buffer handle ", buffer_handle);
  }
  return buffer_handle;
}

void Delegate::free_buffer(int64_t buffer_handle) const {
  if (os::can_call(spec_.free_buffer)) spec_.free_buffer(buffer_handle, spec_.arg);
}

Ref<Fence> Delegate::copy(Side target, int64_t buffer_handle, const Storage& root) const {
  if (root.size() == 0) return {};
  if (target == Side::kDevice && !spec_.copy_to) {
    fail(TB_CODE_UNIMPLEMENTED, describe(), " has no copy_to callback");
  }
  const CopyCallback callback = target == Side::kHost ? spec_.copy_from : spec_.copy_to;
  if (!os::can_call(callback)) fail(TB_CODE_UNAVAILABLE, "the process is exiting");
  TB_DelegateCopy request{
      sizeof request, buffer_handle, root.data(), static_cast<size_t>(root.size()), 0, 0};
  Ref<Fence> fence;
  const TB_Status status = call(callback, request, root, fence);
  check(status, target == Side::kHost ? "copy to the host" : "copy to the device");
  if (request.pending != 0 && !fence) {
    fail(TB_CODE_INTERNAL, describe(), " set pending to ", request.pending,
         ", which is no live fence");
  }
  return fence;
}

std::string Delegate::describe() const { return concat("delegate ", quote(name_)); }

void Delegate::run(Thread& /*thread*/) {
  const std::unique_ptr<Delegate> self(this);
  if (os::can_call(spec_.destroy)) spec_.destroy(spec_.arg);
}

}  // namespace tb
