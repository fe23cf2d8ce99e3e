// What GGUF's reader and encoder share: the types of metadata values, and the rule for alignment.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "tensorbuf/dtype.h"

namespace tb::gguf {

enum class ValueType : uint32_t {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kFloat32,
  kBool,
  kString,
  kArray,
  kUint64,
  kInt64,
  kFloat64,
};

// By ValueType.
inline constexpr std::array<int32_t, 13> kDtypes{
    TB_UINT8, TB_INT8,   TB_UINT16, TB_INT16,  TB_UINT32, TB_INT32,  TB_FLOAT32,
    TB_BOOL,  TB_STRING, 0,         TB_UINT64, TB_INT64,  TB_FLOAT64};

inline constexpr uint32_t kDefaultAlignment = 32;

// ggml wants a power of two, and the specification a multiple of 8.
inline bool is_alignment(uint64_t value) {
  return std::has_single_bit(value) || (value != 0 && value % 8 == 0);
}

}  // namespace tb::gguf
