#include "core/os/cpu_limit.h"

#include <sched.h>

#include <algorithm>
#include <string_view>

#include "core/os/linux/control_group.h"

namespace tb::os {
namespace {

int32_t whole_cpus(std::string_view quota, std::string_view period) {
  if (number_in(quota) <= 0 || number_in(period) <= 0) return kNoQuota;
  return static_cast<int32_t>(
      std::clamp<int64_t>(number_in(quota) / number_in(period), 1, kNoQuota));
}

int32_t quota_of_group(const ControlGroup& group) {
  if (group.version == 1) {
    return whole_cpus(read_kernel_text(group.folder + "/cpu.cfs_quota_us"),
                      read_kernel_text(group.folder + "/cpu.cfs_period_us"));
  }
  const std::string text = read_kernel_text(group.folder + "/cpu.max");
  return whole_cpus(field_at(text, 0), field_at(text, 1));
}

}  // namespace

Affinity Affinity::of_this_thread() noexcept {
  Affinity affinity;
  sched_getaffinity(0, sizeof mask_, reinterpret_cast<cpu_set_t*>(affinity.mask_.data()));
  return affinity;
}

int32_t Affinity::count() const noexcept {
  return CPU_COUNT_S(sizeof mask_, reinterpret_cast<const cpu_set_t*>(mask_.data()));
}

Affinity Affinity::without_current_cpu() const noexcept {
  Affinity others = *this;
  const auto cpu = static_cast<size_t>(sched_getcpu());
  if (cpu / 64 < mask_.size()) others.mask_[cpu / 64] &= ~(uint64_t{1} << cpu % 64);
  return others;
}

void Affinity::adopt() const noexcept {
  sched_setaffinity(0, sizeof mask_, reinterpret_cast<const cpu_set_t*>(mask_.data()));
}

int32_t read_cpu_quota() { return read_cpu_quota("/proc/self"); }

int32_t read_cpu_quota(const std::string& process_folder) {
  int32_t quota = kNoQuota;
  for (const ControlGroup& group : find_control_groups("cpu", process_folder)) {
    quota = std::min(quota, quota_of_group(group));
  }
  return quota;
}

}  // namespace tb::os
