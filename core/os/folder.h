// Looking into folders, and changing their names. Only looking follows symbolic links.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/descriptor.h"

namespace tb::os {

// Throws if the system cannot tell.
bool is_folder(const std::string& path);

// Absolute, parted by "/", and with no link in it. It is the path itself if that leads nowhere.
std::string real_path(const std::string& path);

// The names that start with `prefix`, sorted. With none, all but the hidden ones, which in a
// model's folder are leftovers.
std::vector<std::string> list_folder(const std::string& path, std::string_view prefix = {});

// Up to and including the last separator; empty if there is none.
std::string folder_of(const std::string& path);

inline bool ends_in_separator(const std::string& path) {
  return !path.empty() && folder_of(path).size() == path.size();
}

// Whether one part of a path names only that file in its folder: on Windows, no stream or device.
bool is_plain_name(std::string_view name);

// Hugging Face's cache keeps each file once in blobs/, under its hash, and links to it from every
// revision in snapshots/.
inline bool is_cached_blob(const std::string& path) {
  const std::string folder = folder_of(path);
  return (folder == "blobs/" || folder.ends_with("/blobs/")) && is_folder(folder + "../snapshots");
}

// Makes a folder unless it is there. One that it made goes with it, if that is still empty.
class NewFolder {
 public:
  explicit NewFolder(const std::string& path);
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;
  ~NewFolder();

 private:
  std::string made_;
  uint32_t made_at_fork_depth_;
};

// Changes to a folder's names, each in one step. Where the file system has locks, it waits for any
// other of these on the same folder to end.
class FolderChange {
 public:
  // `path` ends in a slash.
  explicit FolderChange(std::string path);
  FolderChange(const FolderChange&) = delete;
  FolderChange& operator=(const FolderChange&) = delete;
  ~FolderChange();

  // Replaces any file at `to`.
  void rename(const std::string& from, const std::string& to) const;
  // Gives a file a second name, which is not taken. False if the file system cannot.
  bool link(const std::string& from, const std::string& to) const;
  // Throws if another program is keeping the file there, as one can on Windows.
  void check_removable(const std::string& name) const;
  // The name need not exist.
  void remove(const std::string& name) const;
  // Returns when the disk holds the changes so far.
  void sync() const;

 private:
  std::string path_;
  Descriptor folder_;
};

void try_to_remove(const std::string& path) noexcept;

}  // namespace tb::os
