#include "core/os/event.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/lock.h"

// What libc++ builds std::atomic's waits on. Those cannot time out.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __ulock_wait(uint32_t operation, const void* address, uint64_t value, uint32_t us);
extern "C" int __ulock_wake(uint32_t operation, void* address, uint64_t value);
// NOLINTEND(bugprone-reserved-identifier)

namespace tb::os {
namespace {

constexpr uint32_t kCompareAndWait = 1, kWakeAll = 0x100;

bool open_pipe(Descriptor& reading_end, Descriptor& writing_end) {
  int ends[2] = {};
  if (pipe(ends) != 0) return false;
  for (const int end : ends) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
    fcntl(end, F_SETFL, O_NONBLOCK);
  }
  reading_end = Descriptor(ends[0]);
  writing_end = Descriptor(ends[1]);
  return true;
}

}  // namespace

void ChangeCounter::wake_all() noexcept { __ulock_wake(kCompareAndWait | kWakeAll, &changes_, 0); }

void ChangeCounter::sleep(uint32_t changes_seen, Deadline deadline) const {
  const int64_t microseconds = deadline.nanoseconds_left() / 1000 + 1;  // 0 would mean no limit
  __ulock_wait(kCompareAndWait, &changes_, changes_seen,
               static_cast<uint32_t>(std::min<int64_t>(microseconds, UINT32_MAX)));
}

PollableFlag::PollableFlag() : fork_depth_(fork_depth()) {
  if (!open_pipe(descriptor_, writing_end_)) fail_last_error("make an event descriptor");
}

int PollableFlag::descriptor() {
  if (!detach_from_parent()) fail_last_error("make an event descriptor");
  return descriptor_.number();
}

void PollableFlag::set(bool value) noexcept {
  const bool is_own = detach_from_parent();
  if (std::exchange(value_, value) == value || !is_own) return;
  char token = 0;
  value ? write(writing_end_.number(), &token, 1) : read(descriptor_.number(), &token, 1);
}

// A fork's child gets a pipe of its own under the same number, or tries again next time.
bool PollableFlag::detach_from_parent() noexcept {
  if (fork_depth_ == fork_depth()) return true;
  Descriptor own;
  if (!open_pipe(own, writing_end_) || dup2(own.number(), descriptor_.number()) < 0) return false;
  fcntl(descriptor_.number(), F_SETFD, FD_CLOEXEC);
  if (value_) write(writing_end_.number(), "", 1);
  fork_depth_ = fork_depth();
  return true;
}

}  // namespace tb::os
