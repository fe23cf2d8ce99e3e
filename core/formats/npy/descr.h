// The type in an npy header, in any spelling that numpy.dtype takes.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/formats/common/open_options.h"

namespace tb {

struct NpyDescr {
  // Throws TB_CODE_UNIMPLEMENTED for a type that cannot be held.
  NpyDescr(std::string_view text, const OpenOptions& options);

  const ElementType* type;
  bool big_endian = false;
  // For strings, which are padded to `width` characters.
  bool is_utf32 = false;
  int64_t width = 0;
};

}  // namespace tb
