#include "core/os/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/os/posix/calls.h"

namespace tb::os {

bool is_folder(const std::string& path) {
  struct stat status{};
  if (uninterrupted(stat, path.c_str(), &status) == 0) return S_ISDIR(status.st_mode);
  if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) fail_last_error("examine", path);
  return false;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

bool is_plain_name(std::string_view /*name*/) { return true; }

std::string real_path(const std::string& path) {
  std::string resolved(PATH_MAX, '\0');
  while (!realpath(path.c_str(), resolved.data())) {
    if (errno == EIO || errno == ENOMEM) fail_last_error("open", path);
    if (errno != EINTR) return path;  // as for a file with no name, opened through /proc
  }
  return resolved.c_str();  // NOLINT(readability-redundant-string-cstr): it ends at the NUL
}

std::vector<std::string> list_folder(const std::string& path, std::string_view prefix) {
  std::unique_ptr<DIR, int (*)(DIR*)> folder(nullptr, closedir);
  while (!folder) {
    folder.reset(opendir(path.c_str()));
    if (!folder && errno != EINTR) fail_last_error("list", path);
  }
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (!entry && errno == EINTR) continue;
    if (!entry) break;
    const std::string_view name = entry->d_name;
    if (prefix.empty() ? !name.starts_with('.') : name.starts_with(prefix))
      names.emplace_back(name);
  }
  if (errno != 0) fail_last_error("list", path);
  std::ranges::sort(names);
  return names;
}

int sync_to_disk(const Descriptor& file) {
#ifdef F_FULLFSYNC
  // There, fsync leaves the bytes in the drive's cache.
  if (fcntl(file.number(), F_FULLFSYNC) == 0) return 0;
#endif
  return uninterrupted(fsync, file.number());
}

void fail_mount_point(const std::string& path) {
  fail(TB_CODE_FAILED_PRECONDITION, "cannot replace ", quote(path),
       ": the file is itself a mount point, as when a container mounts one file; mount its folder "
       "instead, or save to another path and copy that over it");
}

NewFolder::NewFolder(const std::string& path) : made_(path), made_at_fork_depth_(fork_depth()) {
  if (is_folder(path)) {
    made_.clear();
  } else if (uninterrupted(mkdir, path.c_str(), 0777) != 0) {
    fail_last_error("make the folder", path);
  }
}

NewFolder::~NewFolder() {
  if (!made_.empty() && made_at_fork_depth_ == fork_depth()) uninterrupted(rmdir, made_.c_str());
}

FolderChange::FolderChange(std::string path)
    : path_(std::move(path)),
      folder_(uninterrupted(open, path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!folder_.is_open()) fail_last_error("open the folder", path_);
  uninterrupted(flock, folder_.number(), LOCK_EX);
}

// Closing would leave the lock with any child that was forked meanwhile.
FolderChange::~FolderChange() { flock(folder_.number(), LOCK_UN); }

void FolderChange::rename(const std::string& from, const std::string& to) const {
  if (uninterrupted(renameat, folder_.number(), from.c_str(), folder_.number(), to.c_str()) == 0)
    return;
  if (errno == EBUSY) fail_mount_point(path_ + to);
  fail_last_error("replace", path_ + to);
}

bool FolderChange::link(const std::string& from, const std::string& to) const {
  return uninterrupted(linkat, folder_.number(), from.c_str(), folder_.number(), to.c_str(), 0) ==
         0;
}

void FolderChange::check_removable(const std::string& /*name*/) const {}

void FolderChange::remove(const std::string& name) const {
  if (uninterrupted(unlinkat, folder_.number(), name.c_str(), 0) == 0 || errno == ENOENT) return;
  fail_last_error("remove", path_ + name);
}

void FolderChange::sync() const {
  // Some file systems cannot sync a folder.
  if (sync_to_disk(folder_) != 0 && errno != EINVAL) fail_last_error("write", path_);
}

void try_to_remove(const std::string& path) noexcept {
  uninterrupted(unlinkat, AT_FDCWD, path.c_str(), 0);
}

}  // namespace tb::os
