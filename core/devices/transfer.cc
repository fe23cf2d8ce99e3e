#include "core/devices/transfer.h"

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/devices/delegate_storage.h"

namespace tb {

Transfer::Transfer(Tracker& tracker, Side target, bool copies)
    : tracker_(tracker),
      root_(share(tracker.root())),
      target_(target),
      copies_(copies),
      fork_depth_(fork_depth()),
      runner_(&Thread::current()) {}

bool Transfer::is_of_this_process() const { return fork_depth_ == fork_depth(); }

void Transfer::run() {
  Ref<Fence> pending;
  try {
    if (!root_->data()) static_cast<DelegateStorage&>(*root_).allocate_host();
    if (copies_) {
      pending = tracker_.delegate()->copy_to(target_, tracker_.buffer_handle(), *root_);
    }
  } catch (const Error& error) {
    return end_with_lock(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return end_with_lock(TB_CODE_RESOURCE_EXHAUSTED, "out of memory");
  } catch (...) {
    end_with_lock(TB_CODE_ABORTED, "the delegate's callback threw, or ended its thread");
    throw;
  }
  if (!pending) return end_with_lock(TB_CODE_OK, {});
  {
    const Locked locked(Lock::kReadiness);
    runner_ = nullptr;
  }
  ref();  // the fence's reference
  pending->listen(Thread::current(), *this);
}

bool Transfer::depends_on(const Thread& thread) const {
  for (const Transfer* link = this; link && link->runner_; link = link->runner_->awaited) {
    if (link->runner_ == &thread) return true;
  }
  return false;
}

void Transfer::throw_if_failed() const {
  if (code_ == TB_CODE_OK) return;
  if (!failed_later_) fail(code_, message_);
  fail(code_, tracker_.delegate()->describe(), " could not copy to the ",
       target_ == Side::kHost ? "host: " : "device: ", message_);
}

void Transfer::end(int32_t code, std::string_view message) noexcept {
  runner_ = nullptr;
  code_ = code;
  copy_text(message, message_, sizeof message_);
  tracker_.end_transfer(*this, copies_ && code == TB_CODE_OK);
}

void Transfer::end_with_lock(int32_t code, std::string_view message) noexcept {
  const Locked locked(Lock::kReadiness);
  end(code, message);
}

void Transfer::settle(const Fence& fence) noexcept {
  failed_later_ = fence.code() != TB_CODE_OK;
  end(fence.code(), fence.message());
}

}  // namespace tb
