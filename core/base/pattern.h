// Matching names as a shell does, the same on every system and in every locale.
#pragma once

#include <string_view>

namespace tb {

// `*`, `?`, sets such as `[!a-c[:digit:]]`, and `\` before a character that is meant as it is.
bool matches_pattern(std::string_view name, std::string_view pattern);

}  // namespace tb
