// Matching names as a shell does.
#pragma once

#include <fnmatch.h>

#include <string>

namespace tb::os {

// A name also matches itself, whatever brackets it has.
inline bool matches(const std::string& name, const std::string& pattern) {
  return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace tb::os
