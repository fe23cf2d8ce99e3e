#include "core/os/cpu_limit.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <string_view>

#include "core/base/text.h"
#include "core/os/descriptor.h"

namespace tb::os {
namespace {

// These files report no size, so InputFile cannot read them. Empty on failure.
std::string read_text(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  char piece[4096];
  for (ssize_t size = 0; (size = read(file.number(), piece, sizeof piece)) > 0;) {
    text.append(piece, size);
  }
  return text;
}

// Removes the first field from `text`, and returns it.
std::string_view take(std::string_view& text, std::string_view separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + separator.size(), text.size()));
  return field;
}

std::string_view field_at(std::string_view line, int index) {
  while (index-- > 0) take(line, " ");
  return take(line, " ");
}

bool lists_cpu(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take(controllers, ",") == "cpu") return true;
  }
  return false;
}

// 0 for what is not a number, such as "max".
int64_t number_in(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int32_t whole_cpus(std::string_view quota, std::string_view period) {
  if (number_in(quota) <= 0 || number_in(period) <= 0) return kNoQuota;
  return static_cast<int32_t>(
      std::clamp<int64_t>(number_in(quota) / number_in(period), 1, kNoQuota));
}

enum class Version { kOne, kTwo };

int32_t quota_of_group(const std::string& folder, Version version) {
  if (version == Version::kOne) {
    return whole_cpus(read_text(folder + "/cpu.cfs_quota_us"),
                      read_text(folder + "/cpu.cfs_period_us"));
  }
  const std::string text = read_text(folder + "/cpu.max");
  return whole_cpus(field_at(text, 0), field_at(text, 1));
}

// Each line of `groups` is "ID:CONTROLLERS:PATH", and version 2 has the ID 0.
std::string_view path_of_group(std::string_view groups, Version version) {
  while (!groups.empty()) {
    std::string_view line = take(groups, "\n");
    const std::string_view id = take(line, ":"), controllers = take(line, ":");
    if (version == Version::kOne ? lists_cpu(controllers) : id == "0") return line;
  }
  return {};
}

// The mount shows the hierarchy from `root` down, which in a container is not its top.
int32_t quota_in_mount(std::string_view mount_point, std::string_view root, std::string_view group,
                       Version version) {
  if (root == "/") root = {};
  if (!concat(group, "/").starts_with(concat(root, "/"))) return kNoQuota;
  int32_t quota = kNoQuota;
  for (group.remove_prefix(root.size());; group = group.substr(0, group.rfind('/'))) {
    quota = std::min(quota, quota_of_group(concat(mount_point, group), version));
    if (group.empty()) return quota;
  }
}

}  // namespace

Affinity Affinity::of_this_thread() noexcept {
  Affinity affinity;
  sched_getaffinity(0, sizeof affinity.sets_, affinity.sets_.data());
  return affinity;
}

int32_t Affinity::count() const noexcept { return CPU_COUNT_S(sizeof sets_, sets_.data()); }

void Affinity::adopt() const noexcept { sched_setaffinity(0, sizeof sets_, sets_.data()); }

bool Affinity::operator==(const Affinity& other) const noexcept {
  return CPU_EQUAL_S(sizeof sets_, sets_.data(), other.sets_.data());
}

int32_t read_cpu_quota(const std::string& process_folder) {
  const std::string groups = read_text(process_folder + "/cgroup");
  const std::string mounts = read_text(process_folder + "/mountinfo");
  int32_t quota = kNoQuota;
  for (std::string_view rest = mounts; !rest.empty();) {
    // "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS"
    std::string_view system = take(rest, "\n");
    const std::string_view mount = take(system, " - "), type = field_at(system, 0);
    if (type != "cgroup2" && (type != "cgroup" || !lists_cpu(field_at(system, 2)))) continue;
    const Version version = type == "cgroup" ? Version::kOne : Version::kTwo;
    quota = std::min(quota, quota_in_mount(field_at(mount, 4), field_at(mount, 3),
                                           path_of_group(groups, version), version));
  }
  return quota;
}

}  // namespace tb::os
