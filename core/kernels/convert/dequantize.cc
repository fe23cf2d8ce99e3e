#include "core/kernels/convert/dequantize.h"

#include <array>
#include <bit>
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

void scale_bytes(float scale, Block bytes, int count, float* __restrict values) {
  for (int i = 0; i < count; ++i)
    values[i] = scale * static_cast<float>(static_cast<int8_t>(bytes[i]));
}

void decode_q8_0(Block block, float* __restrict values) {
  scale_bytes(half_at(block), block + 2, 32, values);
}

// These two also store sums of their values.

void decode_q8_1(Block block, float* __restrict values) {
  scale_bytes(half_at(block), block + 4, 32, values);
}

void decode_q8_k(Block block, float* __restrict values) {
  float scale = 0;
  std::memcpy(&scale, block, sizeof scale);
  scale_bytes(scale, block + sizeof scale, 256, values);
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

// Of 256 values in 64 bytes. Each run of 32 bytes holds four runs of 32 values, the first lowest.
int two_bits_at(Block bytes, int index) {
  return bytes[index / 128 * 32 + index % 32] >> index / 32 % 4 * 2 & 3;
}

void decode_q2_k(Block block, float* __restrict values) {
  const float scale_unit = half_at(block + 80), min_unit = half_at(block + 82);
  for (int group = 0; group < 16; ++group) {
    const float scale = scale_unit * static_cast<float>(block[group] & 15);
    const float min = min_unit * static_cast<float>(block[group] >> 4);
    for (int i = 16 * group; i < 16 * group + 16; ++i)
      values[i] = scale * static_cast<float>(two_bits_at(block + 16, i)) - min;
  }
}

void decode_q3_k(Block block, float* __restrict values) {
  const float scale_unit = half_at(block + 108);
  for (int group = 0; group < 16; ++group) {
    const int low = block[96 + group % 8] >> group / 8 * 4 & 15;
    const int high = block[104 + group % 4] >> group / 4 * 2 & 3;
    const float scale = scale_unit * static_cast<float>((low | high << 4) - 32);
    for (int i = 16 * group; i < 16 * group + 16; ++i) {
      const int third_bit = block[i % 32] >> i / 32 & 1;
      values[i] = scale * static_cast<float>(two_bits_at(block + 32, i) + 4 * third_bit - 4);
    }
  }
}

void decode_tq2_0(Block block, float* __restrict values) {
  const float scale = half_at(block + 64);
  for (int i = 0; i < 256; ++i) values[i] = scale * static_cast<float>(two_bits_at(block, i) - 1);
}

// A byte is a fraction of 256 whose digits in base 3 are values. Each run of bytes gives all its
// first digits, then all its second ones, and so on.
void decode_tq1_0(Block block, float* __restrict values) {
  const float scale = half_at(block + 52);
  for (const auto& [bytes, digits] : {std::pair{32, 5}, {16, 5}, {4, 4}}) {
    for (int digit = 0, power = 1; digit < digits; ++digit, power *= 3) {
      for (int i = 0; i < bytes; ++i)
        *values++ = scale * static_cast<float>(((block[i] * power & 255) * 3 >> 8) - 1);
    }
    block += bytes;
  }
}

void decode_q1_0(Block block, float* __restrict values) {
  const float scale = half_at(block);
  for (int i = 0; i < 128; ++i) values[i] = (block[2 + i / 8] >> i % 8 & 1) != 0 ? scale : -scale;
}

void decode_q2_0(Block block, float* __restrict values) {
  const float scale = half_at(block);
  for (int i = 0; i < 64; ++i)
    values[i] = scale * static_cast<float>((block[2 + i / 4] >> i % 4 * 2 & 3) - 1);
}

using Levels = std::array<float, 16>;
constexpr Levels kNonLinear{-127, -104, -83, -65, -49, -35, -22, -10,
                            1,    13,   25,  38,  53,  69,  89,  113};
// Twice the values of e2m1, but with no -0. The scales are halved to match.
constexpr Levels kTwiceFloat4{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// The low halves of `count` bytes, then their high halves.
void scale_levels(float scale, const Levels& levels, Block bytes, int count,
                  float* __restrict values) {
  for (int i = 0; i < count; ++i) {
    values[i] = scale * levels[bytes[i] & 15];
    values[i + count] = scale * levels[bytes[i] >> 4];
  }
}

void decode_iq4_nl(Block block, float* __restrict values) {
  scale_levels(half_at(block), kNonLinear, block + 2, 16, values);
}

void decode_iq4_xs(Block block, float* __restrict values) {
  const float scale_unit = half_at(block);
  Block nibbles = block + 8;
  for (int group = 0; group < 8; ++group, values += 32, nibbles += 16) {
    const int low = block[4 + group / 2] >> group % 2 * 4 & 15;
    const int high = block[2 + group / 4] >> group % 4 * 2 & 3;
    scale_levels(scale_unit * static_cast<float>((low | high << 4) - 32), kNonLinear, nibbles, 16,
                 values);
  }
}

// 2 to the power of `exponent`, which is from -128 to 127. ldexp would need libm.
float two_to_the(int exponent) {
  return std::bit_cast<float>(exponent < -126 ? 1U << (149 + exponent)
                                              : static_cast<uint32_t>(exponent + 127) << 23);
}

void decode_mxfp4(Block block, float* __restrict values) {
  scale_levels(two_to_the(block[0] - 128), kTwiceFloat4, block + 1, 16, values);
}

// Each 16 values have a scale in e4m3, whose sign is ignored, and whose NaN means 0.
void decode_nvfp4(Block block, float* __restrict values) {
  Block nibbles = block + 4;
  for (int group = 0; group < 4; ++group, values += 16, nibbles += 8) {
    const int exponent = block[group] >> 3 & 15, mantissa = block[group] & 7;
    const float scale = exponent == 0
                            ? static_cast<float>(mantissa) * two_to_the(-10)
                            : static_cast<float>(8 + mantissa) * two_to_the(exponent - 11);
    scale_levels(block[group] == 0x7F ? 0 : scale, kTwiceFloat4, nibbles, 8, values);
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
    case TB_GGML_Q8_1: return decode_q8_1;
    case TB_GGML_Q8_K: return decode_q8_k;
    case TB_GGML_Q2_K: return decode_q2_k;
    case TB_GGML_Q3_K: return decode_q3_k;
    case TB_GGML_TQ1_0: return decode_tq1_0;
    case TB_GGML_TQ2_0: return decode_tq2_0;
    case TB_GGML_Q1_0: return decode_q1_0;
    case TB_GGML_Q2_0: return decode_q2_0;
    case TB_GGML_IQ4_NL: return decode_iq4_nl;
    case TB_GGML_IQ4_XS: return decode_iq4_xs;
    case TB_GGML_MXFP4: return decode_mxfp4;
    case TB_GGML_NVFP4: return decode_nvfp4;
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
