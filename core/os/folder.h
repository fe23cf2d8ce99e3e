// Looking into folders. Symbolic links are followed.
#pragma once

#include <string>
#include <vector>

namespace tb::os {

// Throws if the system cannot tell.
bool is_folder(const std::string& path);

// Sorted, and without hidden ones, which in a model's folder are other programs' leftovers.
std::vector<std::string> list_folder(const std::string& path);

// Up to and including the last slash; empty if there is none.
inline std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace tb::os
