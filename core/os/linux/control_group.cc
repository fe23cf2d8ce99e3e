#include "core/os/linux/control_group.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "core/base/text.h"
#include "core/os/posix/calls.h"

namespace tb::os {
namespace {

// Removes the first field from `text`, and returns it.
std::string_view take(std::string_view& text, std::string_view separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + separator.size(), text.size()));
  return field;
}

bool lists(std::string_view controllers, std::string_view controller) {
  while (!controllers.empty()) {
    if (take(controllers, ",") == controller) return true;
  }
  return false;
}

// Each line of `groups` is "ID:CONTROLLERS:PATH", and version 2 has the ID 0.
std::string_view path_of_group(std::string_view groups, std::string_view controller, int version) {
  while (!groups.empty()) {
    std::string_view line = take(groups, "\n");
    const std::string_view id = take(line, ":"), controllers = take(line, ":");
    if (version == 1 ? lists(controllers, controller) : id == "0") return line;
  }
  return {};
}

// mountinfo spells a space, a tab, a newline and a backslash in octal, as "\040".
std::string unescaped(std::string_view field) {
  std::string path;
  while (!field.empty()) {
    unsigned char code = 0;
    const bool is_escape = field.size() >= 4 && field[0] == '\\' &&
                           std::from_chars(&field[1], &field[1] + 3, code, 8).ptr == &field[1] + 3;
    path += is_escape ? static_cast<char>(code) : field[0];
    field.remove_prefix(is_escape ? 4 : 1);
  }
  return path;
}

// The mount shows the hierarchy from `root` down, which in a container is not its top.
void add_with_ancestors(std::vector<ControlGroup>& found, std::string_view mount_point,
                        std::string_view root, std::string_view group, int version) {
  if (root == "/") root = {};
  if (!concat(group, "/").starts_with(concat(root, "/"))) return;
  for (group.remove_prefix(root.size());; group = group.substr(0, group.rfind('/'))) {
    found.push_back({concat(mount_point, group), version});
    if (group.empty()) return;
  }
}

}  // namespace

std::vector<ControlGroup> find_control_groups(std::string_view controller,
                                              const std::string& process_folder) {
  const std::string groups = read_kernel_text(process_folder + "/cgroup");
  const std::string mounts = read_kernel_text(process_folder + "/mountinfo");
  std::vector<ControlGroup> found;
  for (std::string_view rest = mounts; !rest.empty();) {
    // "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS"
    std::string_view system = take(rest, "\n");
    const std::string_view mount = take(system, " - "), type = field_at(system, 0);
    if (type != "cgroup2" && (type != "cgroup" || !lists(field_at(system, 2), controller))) {
      continue;
    }
    const int version = type == "cgroup" ? 1 : 2;
    add_with_ancestors(found, unescaped(field_at(mount, 4)), unescaped(field_at(mount, 3)),
                       path_of_group(groups, controller, version), version);
  }
  return found;
}

std::string read_kernel_text(const std::string& path) {
  const Descriptor file(uninterrupted(open, path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  char piece[4096];
  while (file.is_open()) {
    const ssize_t size = uninterrupted(read, file.number(), piece, sizeof piece);
    if (size == 0) return text;
    if (size < 0) break;
    text.append(piece, size);
  }
  if (errno == ENOMEM || errno == EMFILE || errno == ENFILE) fail_last_error("read", path);
  return {};
}

std::string_view field_at(std::string_view line, int index) {
  while (index-- > 0) take(line, " ");
  return take(line, " ");
}

int64_t number_in(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  int64_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int64_t number_after(std::string_view lines, std::string_view key) {
  while (!lines.empty()) {
    std::string_view line = take(lines, "\n");
    if (take(line, " ") == key) return number_in(line);
  }
  return -1;
}

}  // namespace tb::os
