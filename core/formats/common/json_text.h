// Strings from a file's JSON.
#pragma once

#include <string_view>

#include "core/formats/common/byte_reader.h"

namespace tb {

// JSON that is UTF-8 can still escape half of a surrogate pair, which RapidJSON lets through.
inline void check_json_text(std::string_view text) {
  if (!is_utf8(text)) fail_damaged("the JSON text ", quote(text), " is not valid Unicode");
}

}  // namespace tb
