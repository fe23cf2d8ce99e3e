#include "core/os/posix/permissions.h"

#include <sys/acl.h>
#include <unistd.h>

namespace tb::os {

void copy_permissions(const Descriptor& file, const OldFile& old) {
  mode_t mode = old.status.st_mode & ACCESSPERMS;
  if (fchown(file.number(), static_cast<uid_t>(-1), old.status.st_gid) != 0) {
    mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
  }
  if (acl_t list = acl_get_file(old.path.c_str(), ACL_TYPE_EXTENDED)) {
    acl_set_fd(file.number(), list);
    acl_free(list);
  }
  fchmod(file.number(), mode);
}

void copy_owner(const Descriptor& file, const OldFile& old) {
  fchown(file.number(), old.status.st_uid, static_cast<gid_t>(-1));
}

}  // namespace tb::os
