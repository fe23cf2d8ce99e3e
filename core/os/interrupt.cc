#include "core/os/interrupt.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/error.h"
#include "core/base/thread.h"

namespace tb::os {
namespace {

Deadline next_check(InterruptCheck& check) {
  constexpr int64_t kPeriodNs = 100'000'000;
  if (check.due_ns == 0) check.due_ns = Deadline(kPeriodNs).nanoseconds();
  return Deadline::at(check.due_ns);
}

}  // namespace

void check_interrupt() {
  InterruptCheck& installed = Thread::current().interrupt();
  if (!installed.callback || !next_check(installed).has_passed()) return;

  // Taken out meanwhile, so that the callback's own calls do not ask it again.
  const InterruptCheck check = std::exchange(installed, {});
  const auto put_back = [&](InterruptCheck* place) { *place = {check.callback, check.arg}; };
  const std::unique_ptr<InterruptCheck, decltype(put_back)> absent(&installed, put_back);
  if (const TB_Status status = check.callback(check.arg)) fail_status(status, "interrupted");
}

Deadline until_interrupt_check(Deadline deadline) {
  InterruptCheck& check = Thread::current().interrupt();
  if (!check.callback) return deadline;
  return Deadline::at(std::min(deadline.nanoseconds(), next_check(check).nanoseconds()));
}

}  // namespace tb::os
