// The one table of element types.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/error.h"
#include "tensorbuf/dtype.h"

namespace tb {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of the table's columns
struct ElementType {
  enum class Family : uint8_t {
    kBool = TB_FAMILY_BOOL,
    kSigned = TB_FAMILY_SIGNED,
    kUnsigned = TB_FAMILY_UNSIGNED,
    kFloat = TB_FAMILY_FLOAT,
    kComplex = TB_FAMILY_COMPLEX,
    kBlock = TB_FAMILY_BLOCK,
    kString = TB_FAMILY_STRING,
    kOpaque = TB_FAMILY_OPAQUE
  };
  static constexpr int16_t kNone = -1;
  // Every block length divides this.
  static constexpr int32_t kMaxBlockLength = 256;

  int32_t id;
  const char* name;
  int32_t bits;  // of `block_length` elements; for a string, of its offset
  Family family;
  int16_t tflite, tflite_schema, onnx, dlpack_code, ggml;
  // Where safetensors' own writer puts the type, among those of its width.
  uint8_t safetensors_rank;
  // Empty where the format lacks the type. `npy` has no byte-order mark.
  std::string_view safetensors, npy, arrow;
  int32_t block_length = 1;

  // Whether an element is one value in a fixed number of bits.
  bool is_plain() const { return family < Family::kBlock; }
  bool is_integer() const { return family == Family::kSigned || family == Family::kUnsigned; }
  bool is_string() const { return family == Family::kString; }
  // Whether tensorbuf only describes such tensors.
  bool is_opaque() const { return family == Family::kOpaque; }
  bool is_block() const { return block_length > 1; }
  // Whether single elements have no address, so that a tensor must be contiguous.
  bool is_packed() const { return bits < 8 || is_block(); }
  // Not for a packed type.
  int64_t bytes() const { return bits / 8; }
  // The number in a TB_SYSTEM_*, or kNone.
  int32_t foreign_code(int32_t system) const;
};

std::span<const ElementType> element_types();

// Indexed by id, with nulls in the gaps. TensorFlow's ids, our own and ggml's have 256 each.
using ElementTypesById = std::array<const ElementType*, 768>;
extern const ElementTypesById kElementTypesById;

inline const ElementType* find_element_type(int32_t id) {
  return static_cast<uint32_t>(id) < kElementTypesById.size() ? kElementTypesById[id] : nullptr;
}

inline const ElementType& element_type(int32_t id) {
  const ElementType* type = find_element_type(id);
  if (!type) fail_argument("dtype ", id, " is not an element type");
  return *type;
}

// The unsigned type as wide as a 4- or 2-bit one. Converting between it and uint8 moves just the
// bits, and so gives each value a byte or takes that away.
inline const ElementType& bits_of_packed(const ElementType& type) {
  return element_type(type.bits == 4 ? TB_UINT4 : TB_UINT2);
}

const ElementType* find_foreign_type(int32_t code, int32_t system);

// The type that a column of the table calls `name`, as in (&ElementType::npy, "f4").
template <class Text>
const ElementType* find_named_type(Text ElementType::* column, std::string_view name) {
  for (const ElementType& type : element_types()) {
    if (!name.empty() && type.*column == name) return &type;
  }
  return nullptr;
}

}  // namespace tb
