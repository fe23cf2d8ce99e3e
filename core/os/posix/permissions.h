// Giving a new file the permissions of the one that it replaces. What this user may not do, and
// what a file system such as FAT does not have, is passed over.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "core/os/descriptor.h"

namespace tb::os {

struct OldFile {
  struct stat status;
  // Through its open folder. That holds whatever the working folder is now, but it needs /proc.
  std::string path_in_proc;
  const std::string& path;
  std::string_view label;  // for messages
};

// The group, the access list and the mode. Rights never pass to a group that did not have them.
void copy_permissions(const Descriptor& file, const OldFile& old);

// This comes last: a process that may give a file away may be unable to change it afterwards.
void copy_owner(const Descriptor& file, const OldFile& old);

}  // namespace tb::os
