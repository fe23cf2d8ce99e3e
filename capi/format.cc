#include "tensorbuf/format.h"

#include "capi/internal/call.h"
#include "core/formats/table.h"

using namespace tb;

TB_EXPORT const char* TB_FormatName(int32_t format) {
  const Format* found = find_format(format);
  return found ? found->name : nullptr;
}

TB_EXPORT int32_t TB_FormatFromPath(const char* path) {
  const Format* found = path ? format_of_suffix(path) : nullptr;
  return found ? found->id : -1;
}
