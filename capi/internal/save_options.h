// A caller's TB_SaveOptions, checked.
#pragma once

#include "capi/internal/arguments.h"
#include "core/formats/writer.h"
#include "tensorbuf/writer.h"

namespace tb::capi {

inline std::vector<std::string> texts_argument(const char* const* texts, size_t count,
                                               const char* name) {
  std::vector<std::string> copies;
  for (const char* text : array_argument(texts, count, name)) {
    if (!text) fail_argument(name, "[", copies.size(), "] is NULL");
    copies.emplace_back(text);
  }
  return copies;
}

// `caller` may be NULL.
inline SaveOptions save_options(const TB_SaveOptions* caller, const char* name) {
  if (!caller) return {};
  const TB_SaveOptions given = read_struct(caller, name);
  if (given.reserved != 0) fail_argument(name, "->reserved is not 0");
  const Flags flags(given.flags, uint32_t{TB_SAVE_COMPRESS} | TB_COPY_SATURATE);
  SaveOptions options{given.format, flags.has(TB_SAVE_COMPRESS), flags.has(TB_COPY_SATURATE)};
  if (given.dtype != 0) {
    const ElementType& type = element_type(given.dtype);
    if (type.family != ElementType::Family::kFloat) {
      fail_argument("dtype must be a floating-point type, not ", type.name);
    }
    options.types.floats = &type;
  }
  for (const std::string& pattern :
       texts_argument(given.keep_dtype, given.keep_dtype_count, "keep_dtype")) {
    options.types.keep(pattern);
  }
  if (given.metadata || given.metadata_count > 0) {
    array_argument(given.metadata, given.metadata_count, "metadata");
    const std::vector<std::string> texts =
        texts_argument(given.metadata, 2 * given.metadata_count, "metadata");
    auto& entries = options.metadata.emplace();
    for (size_t i = 0; i < texts.size(); i += 2) entries.emplace_back(texts[i], texts[i + 1]);
  }
  return options;
}

}  // namespace tb::capi
