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
  kCustom,  // `decode` makes the values
  // Strings:
  kPaddedBytes,  // each in an equal share of the bytes, and followed by NULs
  kPaddedUtf32,  // the same, with 32 bits for each character
  kTfliteStrings,
};

// What an open file remembers of a range that holds one tensor's bytes, or those of several views.
struct RangeState {
  RangeState() = default;
  RangeState(const RangeState&) = delete;
  RangeState& operator=(const RangeState&) = delete;
  ~RangeState() { const Ref<Storage> dropped(copy.load()); }

  // True once a member has been checked, or has been given out to be written to.
  std::atomic<bool> is_past_verifying = false;
  bool is_shared = false;
  // A reference to the one copy of shared bytes, so that tied tensors stay tied.
  std::atomic<Storage*> copy = nullptr;
};

struct StoredTensor {
  const ElementType* type = nullptr;
  Ints dims = {};
  const Storage* file = nullptr;  // the one that lists it, or a sibling
  int64_t offset = 0;             // of the range, unless it is deflated
  // In elements; none means row-major. Strings have none, or column-major ones.
  Ints strides = {};
  bool big_endian = false;
  Encoding encoding = Encoding::kPlain;
  std::optional<int64_t> size = {};  // once inflated; only where the type and dims do not tell it
  std::optional<zip::Contents> member = {};
  const Attributes* attributes = nullptr;
  // Set for a view, whose range others may share: where its first element is in that.
  std::optional<int64_t> view_offset = {};
  // Fills a new row-major tensor from the range's bytes.
  void (*decode)(const StoredTensor& stored, const Storage& range, const Tensor& out) = nullptr;

  // A format's reader leaves the rest to TensorFile and ListedFile.

  // If one of these is set, the range is read from there, and not from `file`.
  const os::RememberedFile* on_disk = nullptr;
  const RangeReader* reader = nullptr;
  // Whether a member that is used in place has its checksum checked.
  bool verifies = false;
  bool keeps_copy = false;      // in its state
  RangeState* state = nullptr;  // set for a member or a view
  size_t alignment = 0;

  bool holds_strings() const { return type->is_string() && encoding != Encoding::kAbsent; }
  bool is_deflated() const { return member && member->is_deflated; }
  // Whether the range, as it lies in the file, is no tensor.
  bool needs_decoding() const { return big_endian || is_deflated() || holds_strings() || decode; }
  bool range_is_copied() const { return big_endian || is_deflated() || on_disk || reader; }
  bool is_misaligned() const;
  bool needs_copy() const { return needs_decoding() || range_is_copied() || is_misaligned(); }
  bool reads_bytes() const { return needs_copy() || (verifies && member); }
  FileBytes bytes() const { return {*file, on_disk, reader}; }

  // For a member whose place in the file is needed, and not only its bytes.
  void locate_member();

  // These need dims that measure() accepts.
  int64_t range_size() const { return size ? *size : measure({type, dims}).byte_size; }
  // Enough for the strings, and known without reading them.
  int64_t string_capacity() const;
  // The most that load() allocates for a deflated tensor.
  uint64_t inflated_bytes() const;
  Ref<Tensor> without_data(std::string_view name) const;
  // Read-only if the file is, copied or not, so that callers need not tell the two apart.
  Ref<Tensor> load(std::string_view name) const;
};

inline void check_rank(size_t rank) {
  if (rank > TB_MAX_RANK)
    fail(TB_CODE_UNIMPLEMENTED, "rank ", rank, " is over the limit of ", int{TB_MAX_RANK});
}

// The bytes that a header's row-major layout takes. One that cannot exist means a damaged file.
int64_t stored_size(const Layout& layout);

}  // namespace tb
