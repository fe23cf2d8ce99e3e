// Matching names as a shell does.
#pragma once

#include <fnmatch.h>

#include <string>

namespace tb::os {

inline bool matches(const std::string& name, const std::string& pattern) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace tb::os
