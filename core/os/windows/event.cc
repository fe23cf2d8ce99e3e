#include "core/os/event.h"

#include <algorithm>

#include "core/os/windows/calls.h"

namespace tb::os {

void ChangeCounter::wake_all() noexcept { WakeByAddressAll(&changes_); }

void ChangeCounter::sleep(uint32_t changes_seen, Deadline deadline) const {
  const int64_t left = deadline.nanoseconds_left();
  if (left == 0) return;
  WaitOnAddress(const_cast<std::atomic<uint32_t>*>(&changes_), &changes_seen, sizeof changes_seen,
                static_cast<DWORD>(std::min<int64_t>((left - 1) / 1'000'000 + 1, INFINITE)));
}

PollableFlag::PollableFlag() : descriptor_(own(CreateEventW(nullptr, TRUE, FALSE, nullptr))) {
  if (!descriptor_.is_open()) fail_last_error("make an event descriptor");
}

int PollableFlag::descriptor() { return descriptor_.number(); }

void PollableFlag::set(bool value) noexcept {
  if (std::exchange(value_, value) != value)
    (value ? SetEvent : ResetEvent)(handle_of(descriptor_));
}

}  // namespace tb::os
