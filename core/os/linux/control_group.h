// Finding the cgroups that limit a process, and reading the kernel's small text files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tb::os {

struct ControlGroup {
  std::string folder;
  int version;  // 1 or 2, which name their files differently
};

// The process's groups that may have `controller`, and the ancestors that it can see.
std::vector<ControlGroup> find_control_groups(std::string_view controller,
                                              const std::string& process_folder);

// These files report no size, so InputFile cannot read them. Empty if the file is missing or
// forbidden. Throws if memory or descriptors are short, which must not pass for "no limit".
std::string read_kernel_text(const std::string& path);

// Fields are parted by single spaces.
std::string_view field_at(std::string_view line, int index);

// The number that starts `text`; -1 if there is none, as in "max".
int64_t number_in(std::string_view text);

// The number on the line whose first field is `key`, or -1.
int64_t number_after(std::string_view lines, std::string_view key);

// The lowest among a process's groups. What is missing or forbidden sets no quota.
int32_t read_cpu_quota(const std::string& process_folder);

}  // namespace tb::os
