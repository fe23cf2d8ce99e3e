// How many CPUs the system lets us keep busy.
#pragma once

#include <array>
#include <cstdint>

namespace tb::os {

// The CPUs that a thread may run on.
class Affinity {
 public:
  // Empty if the system does not say.
  static Affinity of_this_thread() noexcept;

  int32_t count() const noexcept;

  // Less the CPU that the calling thread is on, if the system tells which.
  Affinity without_current_cpu() const noexcept;

  // Moves the calling thread there, if the system allows it.
  void adopt() const noexcept;

  bool operator==(const Affinity&) const = default;

 private:
  // A bit for each. Linux can be built for 8,192.
  std::array<uint64_t, 8192 / 64> mask_{};
};

inline constexpr int32_t kNoQuota = INT32_MAX;

// How many whole CPUs' time the process may take, but at least 1. Throws if memory or descriptors
// are short.
int32_t read_cpu_quota();

}  // namespace tb::os
