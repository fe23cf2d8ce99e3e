#include "core/devices/fence.h"

#include <memory>

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/base/status.h"
#include "core/os/exit.h"
#include "core/os/interrupt.h"

namespace tb {
namespace {

class PendingCallback final : public Fence::Listener, Deferred {
 public:
  PendingCallback(Fence::Callback callback, void* arg, os::ModuleHold module)
      : callback_(callback), arg_(arg), module_(std::move(module)) {}

 private:
  void settle(const Fence& fence) noexcept override { fence_ = share(fence); }
  void finish(Thread& thread) noexcept override { thread.defer(this); }

  void run(Thread& /*thread*/) override {
    const std::unique_ptr<PendingCallback> self(this);
    if (!os::can_call(callback_)) return;
    const int32_t code = fence_->code();
    callback_(code == TB_CODE_OK ? 0 : new_status(code, {fence_->message()}), arg_);
  }

  Fence::Callback callback_;
  void* arg_;
  os::ModuleHold module_;
  Ref<Fence> fence_;
};

class PendingToken final : public Fence::Listener {
 public:
  explicit PendingToken(ReleaseQueue::Promise token) : token_(std::move(token)) {}

 private:
  void settle(const Fence& /*fence*/) noexcept override {}
  void finish(Thread& /*thread*/) noexcept override {
    token_.keep();
    delete this;
  }

  ReleaseQueue::Promise token_;
};

}  // namespace

// Abandoning cannot allocate, so its message is not stored.
std::string_view Fence::message() const {
  if (message_.empty()) return "the fence's signal was released without being given";
  return message_;
}

bool Fence::end(Thread& thread, int32_t code, std::string message) noexcept {
  Listener* listeners = nullptr;
  {
    const Locked locked(Lock::kReadiness);
    if (is_done()) return false;
    code_ = code;
    message_ = std::move(message);
    listeners = std::exchange(listeners_, nullptr);
    for (Listener* each = listeners; each; each = each->next_) each->settle(*this);
    is_done_.store(true);
    if (pollable_) pollable_->set(true);
  }
  changes_.notify();
  while (listeners) std::exchange(listeners, listeners->next_)->finish(thread);
  return true;
}

void Fence::wait(os::Deadline deadline) const {
  for (;;) {
    const uint32_t changes_seen = changes_.changes();
    if (is_done()) break;
    if (deadline.has_passed()) throw TimedOut();
    os::check_interrupt();
    changes_.wait(changes_seen, os::until_interrupt_check(deadline));
  }
  if (code_ != TB_CODE_OK) fail(code_, message());
}

int Fence::descriptor() {
  const Locked locked(Lock::kReadiness);
  if (!pollable_) pollable_.emplace().set(is_done());
  return pollable_->descriptor();
}

void Fence::listen(Thread& thread, Listener& listener) noexcept {
  {
    const Locked locked(Lock::kReadiness);
    if (!is_done()) {
      listener.next_ = std::exchange(listeners_, &listener);
      return;
    }
    listener.settle(*this);
  }
  listener.finish(thread);
}

void Fence::call_when_done(Thread& thread, Callback callback, void* arg, os::ModuleHold module) {
  listen(thread, *new PendingCallback(callback, arg, std::move(module)));
}

void Fence::queue_when_done(Thread& thread, ReleaseQueue::Promise token) {
  listen(thread, *new PendingToken(std::move(token)));
}

std::string Fence::describe() const {
  if (!is_done()) return "fence, pending";
  return code_ == TB_CODE_OK ? "fence, done" : "fence, failed: " + quote(message());
}

void Signal::give(Thread& thread, TB_Status result) {
  char message[TB_MESSAGE_CAPACITY] = "";
  if (result != 0) copy_status_message(result, message, sizeof message);
  const bool is_blank = result != 0 && message[0] == '\0';
  if (!fence_->end(thread, status_code(result), is_blank ? "the work failed" : message)) {
    fail(TB_CODE_FAILED_PRECONDITION, "the signal was already given");
  }
}

}  // namespace tb
