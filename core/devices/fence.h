// News that some work is done or has failed. Lock::kReadiness guards every fence.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/object.h"
#include "core/memory/release_queue.h"
#include "core/os/event.h"
#include "core/os/module.h"
#include "tensorbuf/status.h"

namespace tb {

class Fence final : public Object {
 public:
  class Listener {
   public:
    // Runs under the lock, so whoever sees the fence done also sees this done.
    virtual void settle(const Fence& fence) noexcept = 0;
    // Runs after the lock is let go. The fence then forgets the listener.
    virtual void finish(Thread& thread) noexcept = 0;

   protected:
    ~Listener() = default;

   private:
    friend class Fence;
    Listener* next_ = nullptr;
  };

  using Callback = void (*)(TB_Status result, void* arg);

  bool is_done() const { return is_done_.load(); }
  // These two are for a fence that is done.
  int32_t code() const { return code_; }
  std::string_view message() const;

  // False if it was done already.
  bool end(Thread& thread, int32_t code, std::string message) noexcept;
  // Ends it, if it is pending, because nobody is left who could.
  void abandon(Thread& thread) noexcept { end(thread, TB_CODE_ABORTED, {}); }

  // Throws the fence's error, or TimedOut.
  void wait(os::Deadline deadline) const;

  int descriptor();

  // Tells the listener at once if the fence is done.
  void listen(Thread& thread, Listener& listener) noexcept;
  void call_when_done(Thread& thread, Callback callback, void* arg, os::ModuleHold module);
  void queue_when_done(Thread& thread, ReleaseQueue::Promise token);

  std::string describe() const override;

 private:
  std::atomic<bool> is_done_{false};
  int32_t code_ = TB_CODE_OK;
  std::string message_;
  Listener* listeners_ = nullptr;
  std::optional<os::PollableFlag> pollable_;
  os::ChangeCounter changes_;
};

// The right to end a fence. Losing it fails the fence, so that nobody waits for ever.
class Signal final : public Object {
 public:
  explicit Signal(Ref<Fence> fence) : fence_(std::move(fence)) {}

  void give(Thread& thread, TB_Status result);

  std::string describe() const override { return "signal of a " + fence_->describe(); }

 private:
  void destroy(Thread& thread) noexcept override {
    fence_->abandon(thread);
    delete this;
  }

  Ref<Fence> fence_;
};

}  // namespace tb
