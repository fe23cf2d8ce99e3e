// Matching names as a shell does.
#pragma once

#include <string>

namespace tb::os {

bool matches(const std::string& name, const std::string& pattern);

}  // namespace tb::os
