// Writing a file so that, whenever the process or the machine stops, the path holds either all of
// the old file or all of the new one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace tb::os {

// The bytes go to a new file in the same folder, which commit() renames over the path. Where the
// file system allows, it has no name until then, so a killed process leaves nothing behind.
class ReplacementFile {
 public:
  // Unless it replaces a file, it takes the permissions of the one at `model`, unless that is
  // empty.
  ReplacementFile(std::string path, const std::string& model);
  ~ReplacementFile();

  void write_at(int64_t offset, std::span<const std::byte> bytes);
  void truncate(int64_t size);
  // If it throws, the path holds the old file, unless only the last step failed: syncing the
  // folder.
  void commit();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tb::os
