// Element types, and what other systems call them.
#ifndef TENSORBUF_DTYPE_H_
#define TENSORBUF_DTYPE_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Types that TensorFlow has keep TF_DataType's numbers; the others start at 256. A bool is one
/// byte, and any value but 0 is true. The 4- and 2-bit types are packed, lowest bits first, over
/// the whole row-major tensor; TensorFlow and NumPy give each such value a byte.
enum {
  TB_FLOAT32 = 1,
  TB_FLOAT64 = 2,
  TB_INT32 = 3,
  TB_UINT8 = 4,
  TB_INT16 = 5,
  TB_INT8 = 6,
  TB_STRING = 7,  ///< see tensorbuf/string_tensor.h
  TB_COMPLEX64 = 8,
  TB_INT64 = 9,
  TB_BOOL = 10,
  TB_BFLOAT16 = 14,
  TB_UINT16 = 17,
  TB_COMPLEX128 = 18,
  TB_FLOAT16 = 19,
  TB_RESOURCE = 20,  ///< only for dataless tensors
  TB_VARIANT = 21,   ///< only for dataless tensors
  TB_UINT32 = 22,
  TB_UINT64 = 23,
  TB_FLOAT8_E5M2 = 24,
  TB_FLOAT8_E4M3FN = 25,
  TB_FLOAT8_E4M3FNUZ = 26,
  TB_FLOAT8_E4M3B11FNUZ = 27,
  TB_FLOAT8_E5M2FNUZ = 28,
  TB_INT4 = 29,
  TB_UINT4 = 30,
  TB_INT2 = 31,
  TB_UINT2 = 32,
  TB_FLOAT4_E2M1FN = 33,
  TB_FLOAT8_E4M3 = 256,
  TB_FLOAT8_E3M4 = 257,
  TB_FLOAT8_E8M0FNU = 258
};

/// The block-quantized types of GGUF files, numbered 512 + ggml_type. Dims count values, not
/// blocks. Such a tensor is contiguous, and its last dim is a whole number of blocks. TB_Bitcast to
/// TB_UINT8 gives the raw bytes.
enum {
  TB_GGML_Q4_0 = 514,
  TB_GGML_Q4_1 = 515,
  TB_GGML_Q5_0 = 518,
  TB_GGML_Q5_1 = 519,
  TB_GGML_Q8_0 = 520,
  TB_GGML_Q8_1 = 521,
  TB_GGML_Q2_K = 522,
  TB_GGML_Q3_K = 523,
  TB_GGML_Q4_K = 524,
  TB_GGML_Q5_K = 525,
  TB_GGML_Q6_K = 526,
  TB_GGML_Q8_K = 527,
  TB_GGML_IQ2_XXS = 528,
  TB_GGML_IQ2_XS = 529,
  TB_GGML_IQ3_XXS = 530,
  TB_GGML_IQ1_S = 531,
  TB_GGML_IQ4_NL = 532,
  TB_GGML_IQ3_S = 533,
  TB_GGML_IQ2_S = 534,
  TB_GGML_IQ4_XS = 535,
  TB_GGML_IQ1_M = 541,
  TB_GGML_TQ1_0 = 546,
  TB_GGML_TQ2_0 = 547,
  TB_GGML_MXFP4 = 551,
  TB_GGML_NVFP4 = 552,
  TB_GGML_Q1_0 = 553,
  TB_GGML_Q2_0 = 554
};

/// What sort of thing a type's elements are.
enum {
  TB_FAMILY_BOOL = 1,
  TB_FAMILY_SIGNED = 2,    ///< integers in two's complement
  TB_FAMILY_UNSIGNED = 3,  ///< integers from 0 up
  TB_FAMILY_FLOAT = 4,     ///< real floating-point numbers, of any width
  TB_FAMILY_COMPLEX = 5,   ///< pairs of floating-point numbers
  TB_FAMILY_BLOCK = 6,     ///< the TB_GGML_* types, whose blocks stand for floating-point numbers
  TB_FAMILY_STRING = 7,
  TB_FAMILY_OPAQUE = 8  ///< TB_RESOURCE and TB_VARIANT, which are described but never held
};

/// Systems that number their element types.
enum {
  TB_SYSTEM_TENSORFLOW = 1,     ///< TF_DataType
  TB_SYSTEM_TFLITE = 2,         ///< TfLiteType, of the C API
  TB_SYSTEM_TFLITE_SCHEMA = 3,  ///< TensorType, of .tflite files
  TB_SYSTEM_ONNX = 4,           ///< TensorProto.DataType
  TB_SYSTEM_DLPACK = 5,         ///< DLDataType's `code + 256 * bits`
  TB_SYSTEM_GGML = 6,           ///< ggml_type
  TB_SYSTEM_ONNXRUNTIME = 7     ///< ONNXTensorElementDataType, which differs from ONNX above 23
};

/// The type at `index` in the list of all types.
/// - Ownership: nothing moves.
/// - Errors: -1 outside the list.
/// - Blocks: no. Copies: no.
int32_t TB_TypeAt(int32_t index);

/// The TB_FAMILY_* that the type belongs to.
/// - Ownership: nothing moves.
/// - Errors: -1 for an unknown type.
/// - Blocks: no. Copies: no.
int32_t TB_TypeFamily(int32_t dtype);

/// The bits in one element, or in one block of a TB_GGML_* type. 0 for TB_STRING, TB_RESOURCE and
/// TB_VARIANT.
/// - Ownership: nothing moves.
/// - Errors: -1 for an unknown type.
/// - Blocks: no. Copies: no.
int32_t TB_TypeBits(int32_t dtype);

/// How many elements those bits hold: 1 unless it is a TB_GGML_* type.
/// - Ownership: nothing moves.
/// - Errors: -1 for an unknown type.
/// - Blocks: no. Copies: no.
int32_t TB_TypeBlockLength(int32_t dtype);

/// The type's name in NumPy and ml_dtypes, such as "bfloat16", or else one like "ggml_q4_0".
/// - Ownership: lends the text for ever.
/// - Errors: NULL for an unknown type.
/// - Blocks: no. Copies: no.
const char* TB_TypeName(int32_t dtype);

/// The type that TB_TypeName calls `name`.
/// - Ownership: nothing moves.
/// - Errors: -1 if there is none.
/// - Blocks: no. Copies: no.
int32_t TB_TypeFromName(const char* name);

/// The type's number in a TB_SYSTEM_*.
/// - Ownership: nothing moves.
/// - Errors: -1 if that system lacks the type, or either is unknown.
/// - Blocks: no. Copies: no.
int32_t TB_TypeToForeign(int32_t dtype, int32_t system);

/// The type that a TB_SYSTEM_* numbers `code`.
/// - Ownership: nothing moves.
/// - Errors: -1 if tensorbuf lacks the type, or the system is unknown.
/// - Blocks: no. Copies: no.
int32_t TB_TypeFromForeign(int32_t code, int32_t system);

#ifdef __cplusplus
}
#endif

#endif
