#include "core/kernels/convert/dequantize.h"

#include <array>
#include <cstring>
#include <utility>

#include "core/kernels/convert/small_float.h"
#include "core/kernels/simd/float_environment.h"

namespace tb {
namespace {

// The order of the float32 operations below is part of each format: it gives ggml's own bits.
using Block = const uint8_t*;
using DecodeBlock = void(Block block, float* __restrict values);

float half_at(Block bytes) {
  float value = 0;
  decode_float16(reinterpret_cast<const std::byte*>(bytes), reinterpret_cast<std::byte*>(&value), 1,
                 {element_type(TB_FLOAT16)});
  return value;
}

// Calls `emit(element, nibble)` for 32 elements: the low halves of 16 bytes, then the high halves.
template <class Emit>
void for_each_nibble(Block bytes, Emit emit) {
  for (int i = 0; i < 16; ++i) emit(i, bytes[i] & 15);
  for (int i = 0; i < 16; ++i) emit(i + 16, bytes[i] >> 4);
}

// The same, after 32 fifth bits.
template <class Emit>
void for_each_five_bits(Block bytes, Emit emit) {
  uint32_t fifth_bits = 0;
  std::memcpy(&fifth_bits, bytes, sizeof fifth_bits);
  for_each_nibble(bytes + 4, [&](int i, int nibble) {
    emit(i, nibble + ((fifth_bits & uint32_t{1} << i) != 0 ? 16 : 0));
  });
}

void decode_q4_0(Block block, float* __restrict values) {
  const float scale = half_at(block);
  for_each_nibble(block + 2, [&](int i, int q) { values[i] = scale * static_cast<float>(q - 8); });
}

void decode_q4_1(Block block, float* __restrict values) {
  const float scale = half_at(block);
  const float min = half_at(block + 2);
  for_each_nibble(block + 4,
                  [&](int i, int q) { values[i] = scale * static_cast<float>(q) + min; });
}

void decode_q5_0(Block block, float* __restrict values) {
  const float scale = half_at(block);
  for_each_five_bits(block + 2,
                     [&](int i, int q) { values[i] = scale * static_cast<float>(q - 16); });
}

void decode_q5_1(Block block, float* __restrict values) {
  const float scale = half_at(block);
  const float min = half_at(block + 2);
  for_each_five_bits(block + 4,
                     [&](int i, int q) { values[i] = scale * static_cast<float>(q) + min; });
}

void decode_q8_0(Block block, float* __restrict values) {
  const float scale = half_at(block);
  for (int i = 0; i < 32; ++i)
    values[i] = scale * static_cast<float>(static_cast<int8_t>(block[2 + i]));
}

// Twelve bytes hold a 6-bit scale and a 6-bit minimum for each of eight groups.
std::pair<int, int> scale_and_min(Block packed, int group) {
  if (group < 4) return {packed[group] & 63, packed[group + 4] & 63};
  return {(packed[group + 4] & 15) | (packed[group - 4] >> 6) << 4,
          packed[group + 4] >> 4 | (packed[group] >> 6) << 4};
}

// Q4_K, and Q5_K, which has 32 bytes of fifth bits before its nibbles.
template <bool kFiveBits>
void decode_k(Block block, float* __restrict values) {
  const float scale_unit = half_at(block);
  const float min_unit = half_at(block + 2);
  Block fifth_bits = block + 16;
  Block nibbles = block + (kFiveBits ? 48 : 16);
  for (int group = 0; group < 8; ++group, values += 32) {
    const auto [scale_code, min_code] = scale_and_min(block + 4, group);
    const float scale = scale_unit * static_cast<float>(scale_code);
    const float min = min_unit * static_cast<float>(min_code);
    for (int i = 0; i < 32; ++i) {
      int q = nibbles[group / 2 * 32 + i] >> group % 2 * 4 & 15;
      if constexpr (kFiveBits) q |= (fifth_bits[i] >> group & 1) << 4;
      values[i] = scale * static_cast<float>(q) - min;
    }
  }
}

void decode_q6_k(Block block, float* __restrict values) {
  const float scale_unit = half_at(block + 208);
  for (int group = 0; group < 16; ++group, values += 16) {
    const float scale = scale_unit * static_cast<float>(static_cast<int8_t>(block[192 + group]));
    const int half = group / 8;
    const int quarter = group % 8 / 2;
    const int low_start = 64 * half + 32 * (quarter % 2) + 16 * (group % 2);
    const int high_start = 128 + 32 * half + 16 * (group % 2);
    for (int i = 0; i < 16; ++i) {
      const int low = block[low_start + i] >> quarter / 2 * 4 & 15;
      const int high = block[high_start + i] >> 2 * quarter & 3;
      values[i] = scale * static_cast<float>((low | high << 4) - 32);
    }
  }
}

DecodeBlock* decoder_for(const ElementType& type) {
  // clang-format off
  switch (type.id) {
    case TB_GGML_Q4_0: return decode_q4_0;
    case TB_GGML_Q4_1: return decode_q4_1;
    case TB_GGML_Q5_0: return decode_q5_0;
    case TB_GGML_Q5_1: return decode_q5_1;
    case TB_GGML_Q8_0: return decode_q8_0;
    case TB_GGML_Q4_K: return decode_k<false>;
    case TB_GGML_Q5_K: return decode_k<true>;
    case TB_GGML_Q6_K: return decode_q6_k;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace

bool can_dequantize(const ElementType& type) { return decoder_for(type) != nullptr; }

void dequantize(const ElementType& type, const std::byte* from, std::byte* to, int64_t count) {
  const DefaultFloatEnvironment environment;
  DecodeBlock* const decode = decoder_for(type);
  const size_t decoded_bytes = type.block_length * sizeof(float);
  std::array<float, ElementType::kMaxBlockLength> values;
  for (; count > 0; count -= type.block_length, from += type.bytes(), to += decoded_bytes) {
    decode(reinterpret_cast<Block>(from), values.data());
    std::memcpy(to, values.data(), decoded_bytes);
  }
}

}  // namespace tb
