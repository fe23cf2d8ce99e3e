// The header of an npy array: a signature, a version, a length, then a Python dict as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/formats/common/byte_reader.h"
#include "core/formats/common/open_options.h"
#include "core/formats/common/stored_tensor.h"

namespace tb {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  // How many bytes come before the elements.
  static size_t header_size(ByteReader reader, const OpenOptions& options);

  // Throws TB_CODE_UNIMPLEMENTED for a valid array that cannot be held.
  NpyHeader(ByteReader reader, const OpenOptions& options);

  // Valid while this header is.
  StoredTensor stored_at(const Storage& file, int64_t offset) const {
    return {type, dims, &file, offset, strides, big_endian, encoding, data_size};
  }

  int64_t size = 0;
  int64_t data_size = 0;
  const ElementType* type = nullptr;
  AxisList dims;
  AxisList strides;  // only if it is column-major
  bool big_endian = false;
  Encoding encoding = Encoding::kPlain;
};

// The header of a row-major array, with NumPy's own bytes. The type has an npy name, or is strings
// that are padded to `string_width`.
std::string encode_npy_header(const Layout& layout, int64_t string_width);

}  // namespace tb
