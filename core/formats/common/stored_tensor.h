// Where and how a tensor lies in a file, and turning that into a tensor.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/formats/common/zip_contents.h"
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
  const Storage* file = nullptr;  // the one that lists it, or a sibling
  int64_t offset = 0;             // of the elements, unless they are deflated
  // In elements; none means row-major. Strings have none, or column-major ones.
  Ints strides = {};
  bool big_endian = false;
  Encoding encoding = Encoding::kPlain;
  std::optional<int64_t> size = {};  // once inflated; only where the type and dims do not tell it
  std::optional<zip::Contents> member = {};
  const Attributes* attributes = nullptr;
  // Set if the elements are read from the disk, and `file` maps it only for the headers.
  const os::RememberedFile* on_disk = nullptr;
  // Whether a member that is used in place has its checksum checked.
  bool verifies = false;
  // Set for a member. True once it has been checked, or has been given out to be written to.
  std::atomic<bool>* is_past_verifying = nullptr;

  bool holds_strings() const { return encoding >= Encoding::kPaddedBytes; }
  bool is_deflated() const { return member && member->is_deflated; }
  // Whether the elements, as they lie in the file, are no tensor.
  bool needs_decoding() const { return big_endian || is_deflated() || holds_strings(); }
  bool needs_copy() const { return needs_decoding() || on_disk; }
  bool reads_bytes() const { return needs_copy() || (verifies && member); }

  // These need dims that measure() accepts.
  // Enough for the strings, and known without reading them.
  int64_t string_capacity() const;
  // The most that load() allocates for a deflated tensor.
  uint64_t inflated_bytes() const;
  Ref<Tensor> without_data(std::string_view name) const;
  // Read-only if the file is, copied or not, so that callers need not tell the two apart.
  Ref<Tensor> load(std::string_view name) const;
};

// The bytes that a header's row-major layout takes. One that cannot exist means a damaged file.
int64_t stored_size(const Layout& layout);

}  // namespace tb
