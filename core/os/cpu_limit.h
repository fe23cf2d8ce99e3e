// How many CPUs the system lets us keep busy.
#pragma once

#include <sched.h>

#include <array>
#include <cstdint>
#include <string>

namespace tb::os {

// The CPUs that a thread may run on.
class Affinity {
 public:
  // Empty if the system does not say.
  static Affinity of_this_thread() noexcept;

  int32_t count() const noexcept;

  // Moves the calling thread there, if the system allows it.
  void adopt() const noexcept;

  bool operator==(const Affinity& other) const noexcept;

 private:
  // One cpu_set_t holds 1,024 CPUs, and Linux can be built for 8,192.
  std::array<cpu_set_t, 8> sets_{};
};

inline constexpr int32_t kNoQuota = INT32_MAX;

// The lowest CPU quota among a process's cgroups and their ancestors, in whole CPUs but at least 1.
// What is missing or forbidden sets no quota. Throws what read_kernel_text() does.
int32_t read_cpu_quota(const std::string& process_folder = "/proc/self");

}  // namespace tb::os
