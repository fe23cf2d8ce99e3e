// Strings from a file's JSON.
#pragma once

#include <algorithm>
#include <string_view>

#include "core/formats/common/byte_reader.h"

namespace tb {

// JSON that is UTF-8 can still escape half of a surrogate pair, which RapidJSON lets through.
inline void check_json_text(std::string_view text) {
  if (!is_utf8(text)) fail_damaged("the JSON text ", quote(text), " is not valid Unicode");
}

inline constexpr std::string_view kJsonSpace = " \t\r\n";

// Passes over a byte order mark and white space. It gives only the first few thousand bytes.
inline std::string_view skip_to_text(std::string_view bytes) {
  constexpr size_t kMaxLeadingSpace = 4096;
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  bytes = bytes.substr(0, kMaxLeadingSpace);
  return bytes.substr(std::min(bytes.find_first_not_of(kJsonSpace), bytes.size()));
}

}  // namespace tb
