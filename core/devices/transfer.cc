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
      runner_(&Thread::current()) {}

void Transfer::run() {
  Ref<Fence> pending;
  try {
    if (!root_->data()) static_cast<DelegateStorage&>(*root_).allocate_host(/*zeroed=*/!copies_);
    if (copies_) {
      pending = tracker_.delegate()->copy(target_, tracker_.buffer_handle(), *root_);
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
  if (later_failure_) fail_later(tracker_, target_, *later_failure_);
  if (code_ != TB_CODE_OK) fail(code_, message_);
}

void Transfer::fail_later(const Tracker& tracker, Side target, const Fence& failure) {
  fail(failure.code(), tracker.delegate()->describe(), " could not copy to the ",
       target == Side::kHost ? "host: " : "device: ", failure.message());
}

void Transfer::end(int32_t code, std::string_view message) noexcept {
  runner_ = nullptr;
  code_ = code;
  copy_text(message, message_, sizeof message_);
  tracker_.end_transfer(*this, copies_ && code == TB_CODE_OK, later_failure_.get());
}

void Transfer::end_with_lock(int32_t code, std::string_view message) noexcept {
  const Locked locked(Lock::kReadiness);
  end(code, message);
}

void Transfer::settle(const Fence& fence) noexcept {
  if (fence.code() != TB_CODE_OK) later_failure_ = share(fence);
  end(fence.code(), {});
}

}  // namespace tb
