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
  // In a fork's child, nobody is left to end the parent's transfers.
  bool is_of_this_process() const;

  // Calls the delegate, so the lock must not be held. The copy may go on after this returns.
  void run();

  // Whether it cannot end until `thread` goes on: that thread is in its callback, or in the
  // callback of another transfer that this one's waits for.
  bool depends_on(const Thread& thread) const;

  void throw_if_failed() const;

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
  uint32_t fork_depth_;
  const Thread* runner_;  // while it is in the callback
  bool failed_later_ = false;
  int32_t code_ = TB_CODE_OK;
  char message_[TB_MESSAGE_CAPACITY];
};

}  // namespace tb
