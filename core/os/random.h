// Numbers that differ between processes. Not for secrets.
#pragma once

#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>

namespace tb::os {

// Where a sandbox forbids getrandom, the clock still sets two calls apart.
inline uint64_t random_number() noexcept {
  uint64_t number = 0;
  syscall(SYS_getrandom, &number, sizeof number, GRND_NONBLOCK);
  return number ^ std::chrono::steady_clock::now().time_since_epoch().count();
}

}  // namespace tb::os
