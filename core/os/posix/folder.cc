#include "core/os/folder.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "core/os/posix/calls.h"

namespace tb::os {

bool is_folder(const std::string& path) {
  struct stat status{};
  if (uninterrupted(stat, path.c_str(), &status) == 0) return S_ISDIR(status.st_mode);
  if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) fail_errno("examine", path);
  return false;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::unique_ptr<DIR, int (*)(DIR*)> folder(nullptr, closedir);
  while (!folder) {
    folder.reset(opendir(path.c_str()));
    if (!folder && errno != EINTR) fail_errno("list", path);
  }
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (!entry && errno == EINTR) continue;
    if (!entry) break;
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  if (errno != 0) fail_errno("list", path);
  std::ranges::sort(names);
  return names;
}

}  // namespace tb::os
