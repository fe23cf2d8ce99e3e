#include "core/os/event.h"

#include <algorithm>
#include <chrono>

namespace tb::os {
namespace {

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Deadline::Deadline(int64_t timeout_ns) : nanoseconds_(0) {
  if (timeout_ns < 0 || __builtin_add_overflow(now(), timeout_ns, &nanoseconds_)) {
    nanoseconds_ = INT64_MAX;
  }
}

int64_t Deadline::nanoseconds_left() const { return std::max<int64_t>(nanoseconds_ - now(), 0); }

void ChangeCounter::notify() noexcept {
  changes_.fetch_add(1);
  if (sleepers_.load() > 0) wake_all();
}

void ChangeCounter::wait(uint32_t changes_seen, Deadline deadline) const {
  sleepers_.fetch_add(1);
  sleep(changes_seen, deadline);
  sleepers_.fetch_sub(1);
}

}  // namespace tb::os
