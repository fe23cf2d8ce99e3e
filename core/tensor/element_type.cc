#include "core/tensor/element_type.h"

#include <algorithm>
#include <bit>

namespace tb {
namespace {

using enum ElementType::Family;
constexpr int16_t no = ElementType::kNone;
constexpr int32_t kFirstIdWithoutTensorFlow = 256;

constexpr ElementType block_type(int32_t id, const char* name, int32_t length, int32_t bytes) {
  constexpr int32_t kFirstGgmlId = 512;
  const auto ggml = static_cast<int16_t>(id - kFirstGgmlId);
  return {id, name, 8 * bytes, kBlock, no, no, no, no, ggml, 0, "", "", "", length};
}

// clang-format off
constexpr ElementType kTypes[] = {
  // id                   name                  bits family     lite file onnx dl ggml rank, safetensors npy    arrow
  {TB_BOOL,               "bool",                 8, kBool,      6,   6,   9,   6, no, 8, "BOOL",        "b1",  "b"},
  {TB_INT8,               "int8",                 8, kSigned,    9,   9,   3,   0, 24, 5, "I8",          "i1",  "c"},
  {TB_UINT8,              "uint8",                8, kUnsigned,  3,   3,   2,   1, no, 6, "U8",          "u1",  "C"},
  {TB_INT16,              "int16",               16, kSigned,    7,   7,   5,   0, 25, 3, "I16",         "i2",  "s"},
  {TB_UINT16,             "uint16",              16, kUnsigned, 17,  16,   4,   1, no, 2, "U16",         "u2",  "S"},
  {TB_INT32,              "int32",               32, kSigned,    2,   2,   6,   0, 26, 2, "I32",         "i4",  "i"},
  {TB_UINT32,             "uint32",              32, kUnsigned, 16,  15,  12,   1, no, 1, "U32",         "u4",  "I"},
  {TB_INT64,              "int64",               64, kSigned,    4,   4,   7,   0, 27, 1, "I64",         "i8",  "l"},
  {TB_UINT64,             "uint64",              64, kUnsigned, 13,  12,  13,   1, no, 0, "U64",         "u8",  "L"},
  {TB_FLOAT16,            "float16",             16, kFloat,    10,   1,  10,   2,  1, 1, "F16",         "f2",  "e"},
  {TB_BFLOAT16,           "bfloat16",            16, kFloat,    19,  18,  16,   4, 30, 0, "BF16",        "",    ""},
  {TB_FLOAT32,            "float32",             32, kFloat,     1,   0,   1,   2,  0, 0, "F32",         "f4",  "f"},
  {TB_FLOAT64,            "float64",             64, kFloat,    11,  10,  11,   2, 28, 2, "F64",         "f8",  "g"},
  {TB_COMPLEX64,          "complex64",           64, kComplex,   8,   8,  14,   5, no, 3, "C64",         "c8",  ""},
  {TB_COMPLEX128,         "complex128",         128, kComplex,  12,  11,  15,   5, no, 0, "",            "c16", ""},
  {TB_FLOAT8_E4M3FN,      "float8_e4m3fn",        8, kFloat,    22,  21,  17,  10, no, 3, "F8_E4M3",     "",    ""},
  {TB_FLOAT8_E4M3FNUZ,    "float8_e4m3fnuz",      8, kFloat,    no,  no,  18,  11, no, 1, "F8_E4M3FNUZ", "",    ""},
  {TB_FLOAT8_E5M2,        "float8_e5m2",          8, kFloat,    23,  22,  19,  12, no, 4, "F8_E5M2",     "",    ""},
  {TB_FLOAT8_E5M2FNUZ,    "float8_e5m2fnuz",      8, kFloat,    no,  no,  20,  13, no, 0, "F8_E5M2FNUZ", "",    ""},
  {TB_FLOAT8_E4M3B11FNUZ, "float8_e4m3b11fnuz",   8, kFloat,    no,  no,  no,   9, no, 0, "",            "",    ""},
  {TB_FLOAT8_E4M3,        "float8_e4m3",          8, kFloat,    no,  no,  no,   8, no, 0, "",            "",    ""},
  {TB_FLOAT8_E3M4,        "float8_e3m4",          8, kFloat,    no,  no,  no,   7, no, 0, "",            "",    ""},
  {TB_FLOAT8_E8M0FNU,     "float8_e8m0fnu",       8, kFloat,    no,  no,  24,  14, no, 2, "F8_E8M0",     "",    ""},
  {TB_FLOAT4_E2M1FN,      "float4_e2m1fn",        4, kFloat,    no,  no,  23,  17, no, 7, "F4",          "",    ""},
  {TB_INT4,               "int4",                 4, kSigned,   18,  17,  22,   0, no, 0, "",            "",    ""},
  {TB_UINT4,              "uint4",                4, kUnsigned, 21,  20,  21,   1, no, 0, "",            "",    ""},
  {TB_INT2,               "int2",                 2, kSigned,   20,  19,  26,   0, no, 0, "",            "",    ""},
  {TB_UINT2,              "uint2",                2, kUnsigned, no,  no,  25,   1, no, 0, "",            "",    ""},
  {TB_STRING,             "string",              64, kString,    5,   5,   8,  no, no, 0, "",            "",    ""},
  {TB_RESOURCE,           "resource",             0, kOpaque,   14,  13,  no,  no, no, 0, "",            "",    ""},
  {TB_VARIANT,            "variant",              0, kOpaque,   15,  14,  no,  no, no, 0, "",            "",    ""},

  //         id               name          length bytes
  block_type(TB_GGML_Q4_0,    "ggml_q4_0",     32,  18),
  block_type(TB_GGML_Q4_1,    "ggml_q4_1",     32,  20),
  block_type(TB_GGML_Q5_0,    "ggml_q5_0",     32,  22),
  block_type(TB_GGML_Q5_1,    "ggml_q5_1",     32,  24),
  block_type(TB_GGML_Q8_0,    "ggml_q8_0",     32,  34),
  block_type(TB_GGML_Q8_1,    "ggml_q8_1",     32,  36),
  block_type(TB_GGML_Q2_K,    "ggml_q2_k",    256,  84),
  block_type(TB_GGML_Q3_K,    "ggml_q3_k",    256, 110),
  block_type(TB_GGML_Q4_K,    "ggml_q4_k",    256, 144),
  block_type(TB_GGML_Q5_K,    "ggml_q5_k",    256, 176),
  block_type(TB_GGML_Q6_K,    "ggml_q6_k",    256, 210),
  block_type(TB_GGML_Q8_K,    "ggml_q8_k",    256, 292),
  block_type(TB_GGML_IQ2_XXS, "ggml_iq2_xxs", 256,  66),
  block_type(TB_GGML_IQ2_XS,  "ggml_iq2_xs",  256,  74),
  block_type(TB_GGML_IQ3_XXS, "ggml_iq3_xxs", 256,  98),
  block_type(TB_GGML_IQ1_S,   "ggml_iq1_s",   256,  50),
  block_type(TB_GGML_IQ4_NL,  "ggml_iq4_nl",   32,  18),
  block_type(TB_GGML_IQ3_S,   "ggml_iq3_s",   256, 110),
  block_type(TB_GGML_IQ2_S,   "ggml_iq2_s",   256,  82),
  block_type(TB_GGML_IQ4_XS,  "ggml_iq4_xs",  256, 136),
  block_type(TB_GGML_IQ1_M,   "ggml_iq1_m",   256,  56),
  block_type(TB_GGML_TQ1_0,   "ggml_tq1_0",   256,  54),
  block_type(TB_GGML_TQ2_0,   "ggml_tq2_0",   256,  66),
  block_type(TB_GGML_MXFP4,   "ggml_mxfp4",    32,  17),
  block_type(TB_GGML_NVFP4,   "ggml_nvfp4",    64,  36),
  block_type(TB_GGML_Q1_0,    "ggml_q1_0",    128,  18),
  block_type(TB_GGML_Q2_0,    "ggml_q2_0",     64,  18),
};
// clang-format on

constexpr bool suits_the_kernels(const ElementType& type) {
  if (type.family == kBlock) return ElementType::kMaxBlockLength % type.block_length == 0;
  return type.family == kOpaque || (type.bits >= 2 && std::has_single_bit<uint32_t>(type.bits));
}
static_assert(std::ranges::all_of(kTypes, suits_the_kernels),
              "a row has a width or a block length that the kernels cannot handle");

}  // namespace

constinit const ElementTypesById kElementTypesById = [] {
  ElementTypesById by_id{};
  for (const ElementType& type : kTypes) by_id[type.id] = &type;
  return by_id;
}();

std::span<const ElementType> element_types() { return kTypes; }

int32_t ElementType::foreign_code(int32_t system) const {
  switch (system) {
    case TB_SYSTEM_TENSORFLOW:
      return id < kFirstIdWithoutTensorFlow ? id : kNone;
    case TB_SYSTEM_TFLITE:
      return tflite;
    case TB_SYSTEM_TFLITE_SCHEMA:
      return tflite_schema;
    case TB_SYSTEM_ONNX:
      return onnx;
    case TB_SYSTEM_ONNXRUNTIME:  // it gained e8m0 after the 2-bit types, and ONNX before
      return id == TB_UINT2 ? 24 : id == TB_INT2 ? 25 : id == TB_FLOAT8_E8M0FNU ? 26 : onnx;
    case TB_SYSTEM_DLPACK:
      return dlpack_code == kNone ? kNone : dlpack_code + 256 * bits;
    case TB_SYSTEM_GGML:
      return ggml;
    default:
      return kNone;
  }
}

const ElementType* find_foreign_type(int32_t code, int32_t system) {
  for (const ElementType& type : kTypes) {
    if (code != ElementType::kNone && type.foreign_code(system) == code) return &type;
  }
  return nullptr;
}

}  // namespace tb
