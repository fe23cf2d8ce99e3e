// Writing a file so that, whenever the process or the machine stops, the path holds either all of
// the old file or all of the new one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/os/descriptor.h"
#include "core/os/permissions.h"

namespace tb::os {

// The bytes go to a new file in the same folder, which commit() renames over the path. Where the
// file system allows, it has no name until then, so a killed process leaves nothing behind.
class ReplacementFile {
 public:
  explicit ReplacementFile(std::string path);

  void write_at(int64_t offset, std::span<const std::byte> bytes);
  void truncate(int64_t size);
  // If it throws, the path holds the old file, unless only the last step failed: syncing the
  // folder.
  void commit();

 private:
  // Removes the name unless it was renamed.
  struct TemporaryName {
    explicit TemporaryName(const Descriptor& in_folder) : folder(in_folder) {}
    TemporaryName(const TemporaryName&) = delete;
    TemporaryName& operator=(const TemporaryName&) = delete;
    ~TemporaryName();

    const Descriptor& folder;
    std::string name;
    uint32_t made_at_fork_depth = 0;
  };

  std::optional<OldFile> check_old_file() const;
  void create(bool is_private);
  template <class Create>
  void take_temporary_name(Create create_as);

  std::string path_;            // as given, for messages
  std::string target_;          // after symbolic links
  std::string name_;            // of the target, in its folder
  bool replaces_link_ = false;  // the target is a link to a file that others share
  Descriptor folder_;
  Descriptor file_;
  TemporaryName temporary_{folder_};
  size_t bytes_since_writeback_ = 0;
};

}  // namespace tb::os
