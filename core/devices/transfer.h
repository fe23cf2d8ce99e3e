// One copy between a root's host side and its delegate's buffer, which any number may wait for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/devices/tracker.h"

namespace tb {

// Lock::kReadiness guards it.
class Transfer final : public Object, Fence::Listener {
 public:
  // Unless it `copies`, it only allocates the host side. The calling thread must run() it.
  Transfer(Tracker& tracker, Side target, bool copies);

  Side target() const { return target_; }

  // Calls the delegate, so the lock must not be held. The copy may go on after this returns.
  void run();

  // Whether it cannot end until `thread` goes on: that thread is in its callback, or in the
  // callback of another transfer that this one's waits for.
  bool depends_on(const Thread& thread) const;

  void throw_if_failed() const;
  // Reports the fence with which a transfer failed after its callback had returned.
  [[noreturn]] static void fail_later(const Tracker& tracker, Side target, const Fence& failure);

  std::string describe() const override { return "transfer"; }

 private:
  void end(int32_t code, std::string_view message) noexcept;
  void end_with_lock(int32_t code, std::string_view message) noexcept;
  void settle(const Fence& fence) noexcept override;
  void finish(Thread& thread) noexcept override { unref(thread); }

  Tracker& tracker_;
  Ref<Storage> root_;
  Side target_;
  bool copies_;
  const Thread* runner_;  // while it is in the callback
  Ref<Fence> later_failure_;
  int32_t code_ = TB_CODE_OK;
  char message_[TB_MESSAGE_CAPACITY];
};

}  // namespace tb
