// macOS has neither affinities nor quotas.
#include "core/os/cpu_limit.h"

#include <unistd.h>

namespace tb::os {

Affinity Affinity::of_this_thread() noexcept { return {}; }

int32_t Affinity::count() const noexcept {
  return static_cast<int32_t>(sysconf(_SC_NPROCESSORS_ONLN));
}

Affinity Affinity::without_current_cpu() const noexcept { return *this; }

void Affinity::adopt() const noexcept {}

int32_t read_cpu_quota() { return kNoQuota; }

}  // namespace tb::os
