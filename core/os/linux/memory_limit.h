// How much more memory the system can give us before it kills a process to get some.
#pragma once

#include <cstdint>
#include <string>

namespace tb::os {

// The least that is left in the machine and under each cgroup's limit, in bytes. Cached files count
// as free, and swap does not. What is missing or forbidden sets no limit.
int64_t read_available_memory(const std::string& proc_folder = "/proc");

}  // namespace tb::os
