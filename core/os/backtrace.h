// Telling where a call came from.
#pragma once

#include <string>

namespace tb::os {

// The nearest callers, a line each, as "      symbol (module+0xoffset)". addr2line takes the last
// two. It takes the loader's lock.
std::string describe_callers();

}  // namespace tb::os
