// The formats that the library knows.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/formats/common/encoder.h"
#include "core/formats/common/tensor_file.h"

namespace tb {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows read best in this order
struct Format {
  int32_t id;  // a TB_FORMAT_*
  const char* name;
  // In lower case, each with its dot and then a space.
  std::string_view suffixes;
  // Whether the file is surely one of these. Its first 8 KiB have been fetched.
  bool (*has_signature)(const Source& source);
  Ref<TensorFile> (*open)(const Source& source);
  // Null if it is only read. The output outlives the encoder.
  std::unique_ptr<Encoder> (*make_encoder)(Output& output, bool compress) = nullptr;
  bool can_compress = false;
};

// Each gives null if there is none.
const Format* find_format(int32_t id);
const Format* format_of_suffix(std::string_view path);
const Format* format_of_signature(const Source& source);

// For messages: "safetensors, npy or npz".
std::string readable_formats();
std::string writable_suffixes();

}  // namespace tb
