// Waking threads and event loops. Nothing here is a cancellation point or breaks in a fork's child.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/os/descriptor.h"

namespace tb::os {

// A moment on the monotonic clock.
class Deadline {
 public:
  // A negative timeout never passes.
  explicit Deadline(int64_t timeout_ns);

  static Deadline at(int64_t nanoseconds) {
    Deadline deadline(-1);
    deadline.nanoseconds_ = nanoseconds;
    return deadline;
  }

  bool has_passed() const { return nanoseconds_left() == 0; }
  int64_t nanoseconds_left() const;
  int64_t nanoseconds() const { return nanoseconds_; }

 private:
  int64_t nanoseconds_;
};

// Lets threads sleep until something changes: read `changes`, check the condition, then `wait`.
class ChangeCounter {
 public:
  uint32_t changes() const { return changes_.load(); }
  void notify() noexcept;
  // May return early.
  void wait(uint32_t changes_seen, Deadline deadline) const;

 private:
  void wake_all() noexcept;
  void sleep(uint32_t changes_seen, Deadline deadline) const;

  std::atomic<uint32_t> changes_{0};
  mutable std::atomic<uint32_t> sleepers_{0};
};

// A descriptor that polls readable, or an event that is signaled, while the flag is set. The caller
// does the locking.
class PollableFlag {
 public:
  PollableFlag();

  // Throws in a fork's child that cannot get an event of its own.
  int descriptor();
  void set(bool value) noexcept;

 private:
  bool detach_from_parent() noexcept;

  Descriptor descriptor_;
  Descriptor writing_end_;  // where it takes a pipe
  uint32_t fork_depth_ = 0;
  bool value_ = false;
};

}  // namespace tb::os
