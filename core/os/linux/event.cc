#include "core/os/event.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "core/base/lock.h"
#include "core/os/posix/calls.h"

namespace tb::os {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

Descriptor new_event(bool value) {
  return Descriptor(eventfd(value ? 1 : 0, EFD_CLOEXEC | EFD_NONBLOCK));
}

}  // namespace

void ChangeCounter::wake_all() noexcept {
  syscall(SYS_futex, &changes_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void ChangeCounter::sleep(uint32_t changes_seen, Deadline deadline) const {
  const timespec until{deadline.nanoseconds() / kSecond, deadline.nanoseconds() % kSecond};
  syscall(SYS_futex, &changes_, FUTEX_WAIT_BITSET_PRIVATE, changes_seen, &until, nullptr,
          FUTEX_BITSET_MATCH_ANY);
}

PollableFlag::PollableFlag() : descriptor_(new_event(false)), fork_depth_(fork_depth()) {
  if (!descriptor_.is_open()) fail_last_error("make an event descriptor");
}

int PollableFlag::descriptor() {
  if (!detach_from_parent()) fail_last_error("make an event descriptor");
  return descriptor_.number();
}

void PollableFlag::set(bool value) noexcept {
  const bool is_own = detach_from_parent();
  if (value == value_) return;
  value_ = value;
  uint64_t count = 1;
  if (is_own) syscall(value ? SYS_write : SYS_read, descriptor_.number(), &count, sizeof count);
}

// A fork's child shares the parent's event, and would set and clear the parent's flag. It gets its
// own under the same number; if that fails, it leaves the event alone and tries again next time.
bool PollableFlag::detach_from_parent() noexcept {
  if (fork_depth_ == fork_depth()) return true;
  const Descriptor own = new_event(value_);
  if (!own.is_open() || dup3(own.number(), descriptor_.number(), O_CLOEXEC) < 0) return false;
  fork_depth_ = fork_depth();
  return true;
}

}  // namespace tb::os
