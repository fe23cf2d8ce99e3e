#include "core/os/posix/permissions.h"

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <optional>

#include "core/base/error.h"
#include "core/os/linux/control_group.h"
#include "core/os/posix/calls.h"

namespace tb::os {
namespace {

constexpr const char* kListName = "system.posix_acl_access";
constexpr std::string_view kKeepList = "keep the access list of";

void fail_unless_refused(std::string_view action, const OldFile& old) {
  for (const int refusal : {EPERM, EACCES, EINVAL, ENOTSUP, ENOSYS, ENODATA, ENOENT}) {
    if (errno == refusal) return;
  }
  fail_last_error(action, old.label);
}

// A user namespace shows any id that it lacks as nobody's, which may be an id that it has.
bool may_be_unmapped(uint32_t id, uint32_t own_id, const char* map_path) {
  constexpr uint32_t kNobody = 65534;
  if (id != kNobody || id == own_id) return false;
  const std::string map = read_kernel_text(map_path);
  return !map.empty() && map.find(" 4294967295\n") == std::string::npos;
}

bool try_to_give(const Descriptor& file, uid_t owner, gid_t group, const OldFile& old) {
  if (may_be_unmapped(owner, geteuid(), "/proc/self/uid_map")) return false;
  if (may_be_unmapped(group, getegid(), "/proc/self/gid_map")) return false;
  if (uninterrupted(fchown, file.number(), owner, group) == 0) return true;
  fail_unless_refused("keep the owner of", old);
  return false;
}

// Empty if the file has none, and nothing if that cannot be known. The file is not opened, since
// closing it would drop the process's locks on it.
std::optional<std::string> read_access_list(const OldFile& old) {
  std::string list(XATTR_SIZE_MAX, '\0');
  for (const char* path : {old.path_in_proc.c_str(), old.path.c_str()}) {
    const ssize_t length = uninterrupted(getxattr, path, kListName, list.data(), list.size());
    if (length >= 0) return list.substr(0, length);
    if (errno == ENODATA || errno == ENOTSUP || errno == ENOSYS) return "";
    fail_unless_refused(kKeepList, old);
  }
  return std::nullopt;
}

void limit_owning_group(std::string& list, mode_t rights) {
  posix_acl_xattr_entry entry{};
  for (size_t at = sizeof(posix_acl_xattr_header); at + sizeof entry <= list.size();
       at += sizeof entry) {
    std::memcpy(&entry, &list[at], sizeof entry);
    if (entry.e_tag == ACL_GROUP_OBJ) entry.e_perm &= rights;
    std::memcpy(&list[at], &entry, sizeof entry);
  }
}

void write_access_list(const Descriptor& file, const std::string& list, const OldFile& old) {
  if (uninterrupted(fsetxattr, file.number(), kListName, list.data(), list.size(), 0) == 0) return;
  if (errno != EINVAL) fail_last_error(kKeepList, old.label);
  fail(TB_CODE_PERMISSION_DENIED, "cannot ", kKeepList, " ", quote(old.label),
       ": it names a user or group that this user namespace does not have");
}

}  // namespace

void copy_permissions(const Descriptor& file, const OldFile& old) {
  mode_t mode = old.status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
  const mode_t of_others = mode & S_IRWXO;
  const bool keeps_group = try_to_give(file, static_cast<uid_t>(-1), old.status.st_gid, old);
  std::optional<std::string> list = read_access_list(old);
  if (list && !list->empty()) {
    // The mode's group bits are then a mask, which bounds each named user and group too.
    if (!keeps_group) limit_owning_group(*list, of_others);
    write_access_list(file, *list, old);
  } else {
    // The folder may have given the new file a list.
    if (uninterrupted(fremovexattr, file.number(), kListName) != 0) {
      fail_unless_refused(kKeepList, old);
    }
    if (!list || !keeps_group) mode &= ~S_IRWXG | of_others << 3;
  }
  if (uninterrupted(fchmod, file.number(), mode) != 0) {
    fail_unless_refused("keep the permissions of", old);
  }
}

void copy_owner(const Descriptor& file, const OldFile& old) {
  try_to_give(file, old.status.st_uid, static_cast<gid_t>(-1), old);
}

}  // namespace tb::os
