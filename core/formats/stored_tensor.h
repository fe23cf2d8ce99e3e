// Where and how a tensor lies in a file, and turning that into a tensor.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/formats/inflate.h"
#include "core/tensor/tensor.h"

namespace tb {

enum class Encoding : uint8_t {
  kPlain,
  kAbsent,  // the tensor is only described
  // Strings:
  kPaddedBytes,  // each in an equal share of the bytes, and followed by NULs
  kPaddedUtf32,  // the same, with 32 bits for each character
  kTfliteStrings,
};

struct StoredTensor {
  const ElementType* type = nullptr;
  Ints dims;
  const Storage* file = nullptr;
  int64_t offset = 0;  // of the elements, or of their deflate stream
  bool column_major = false;
  bool big_endian = false;
  Encoding encoding = Encoding::kPlain;
  std::optional<int64_t> size = {};  // once inflated; only where the type and dims do not tell it
  std::optional<Deflated> deflated = {};
  const Attributes* attributes = nullptr;

  bool holds_strings() const { return encoding >= Encoding::kPaddedBytes; }
  bool needs_copy() const { return big_endian || deflated || holds_strings(); }

  // These need dims that measure() accepts.
  // Enough for the strings, and known without reading them.
  int64_t string_capacity() const;
  Ref<Tensor> without_data(std::string_view name) const;
  // Read-only if the file is, copied or not, so that callers need not tell the two apart.
  Ref<Tensor> load(std::string_view name) const;
};

// The bytes that a header's row-major layout takes. One that cannot exist means a damaged file.
int64_t stored_size(const Layout& layout);

}  // namespace tb
