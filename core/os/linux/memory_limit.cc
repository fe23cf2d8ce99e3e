#include "core/os/linux/memory_limit.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/os/linux/control_group.h"

namespace tb::os {
namespace {

constexpr int64_t kUnlimited = INT64_MAX;

int64_t left_in_group(const ControlGroup& group) {
  const bool is_old = group.version == 1;
  const auto read = [&](const char* name) {
    return read_kernel_text(concat(group.folder, "/memory.", name));
  };
  // Version 1 writes "no limit" as a number near 2^63.
  const int64_t limit = number_in(read(is_old ? "limit_in_bytes" : "max"));
  if (limit < 0 || limit > kUnlimited / 2) return kUnlimited;

  int64_t used = number_in(read(is_old ? "usage_in_bytes" : "current"));
  const std::string statistics = read("stat");
  for (const char* cache : {"active_file", "inactive_file"}) {
    used -= std::max<int64_t>(number_after(statistics, concat(is_old ? "total_" : "", cache)), 0);
  }
  return limit - std::clamp<int64_t>(used, 0, limit);
}

}  // namespace

int64_t read_available_memory(const std::string& proc_folder) {
  const int64_t kib = number_after(read_kernel_text(proc_folder + "/meminfo"), "MemAvailable:");
  int64_t available = kib < 0 ? kUnlimited : kib * 1024;
  for (const ControlGroup& group : find_control_groups("memory", proc_folder + "/self")) {
    available = std::min(available, left_in_group(group));
  }
  return available;
}

}  // namespace tb::os
