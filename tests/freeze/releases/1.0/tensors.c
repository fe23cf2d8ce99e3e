// Types, tensors and their descriptions, views, copies and strings.
#include "check.h"

static void types(void) {
  int32_t index = 0;
  for (int32_t dtype; (dtype = TB_TypeAt(index)) != -1; ++index) {
    CHECK(TB_TypeFromName(TB_TypeName(dtype)) == dtype);
  }
  CHECK(index >= 58 && equal(TB_TypeName(TB_BFLOAT16), "bfloat16") && TB_TypeBits(TB_INT4) == 4);
  CHECK(TB_TypeBits(TB_GGML_Q4_0) == 18 * 8 && TB_TypeBlockLength(TB_GGML_Q4_0) == 32);
  CHECK(TB_TypeToForeign(TB_BFLOAT16, TB_SYSTEM_ONNX) == 16);
  CHECK(TB_TypeFromForeign(2 + 256 * 32, TB_SYSTEM_DLPACK) == TB_FLOAT32);
}

static void wrapping(void) {
  float values[] = {0, 1, 2, 3, 4, 5};
  int freed = 0;
  FAILS(TB_NewTensor(TB_FLOAT32, INTS(-2), 1, values, sizeof values, count_call, &freed, &made),
        TB_CODE_INVALID_ARGUMENT);
  const TB_Tensor tensor =
      MAKE(TB_NewTensor, TB_FLOAT32, INTS(2, 3), 2, values, sizeof values, count_call, &freed);
  CHECK(TB_TensorType(tensor) == TB_FLOAT32 && TB_NumDims(tensor) == 2 && TB_Dim(tensor, 1) == 3);
  CHECK(TB_TensorElementCount(tensor) == 6 && TB_TensorByteSize(tensor) == 24);
  CHECK(TB_TensorData(tensor) == values && TB_TensorMutableData(tensor) == values);
  CHECK(equal(TB_TensorName(tensor), "") && TB_TensorUniqueName(tensor, NULL, 0) > 0);

  const TB_Storage storage = MAKE(TB_TensorStorage, tensor);
  const TB_TensorSpec spec = {sizeof spec,       .dtype = TB_FLOAT32,         .rank = 1,
                              .dims = INTS(3),   .strides = INTS(-2),         .name = "odd",
                              .byte_offset = 20, .flags = TB_MEMORY_READ_ONLY};
  const TB_Tensor odd = MAKE(TB_NewTensorFromSpec, &spec, storage);
  HOLDS(odd, 5, 3, 1);
  const TB_TensorSpec got = spec_of(odd);
  CHECK(got.dtype == TB_FLOAT32 && got.rank == 1 && got.dims[0] == 3 && got.strides[0] == -2);
  CHECK(equal(got.name, "odd") && got.byte_offset == 20 && (got.flags & TB_MEMORY_READ_ONLY));
  CHECK(!got.is_contiguous && got.data == values + 5 && TB_TensorData(odd) == NULL);
  CHECK(got.element_count == 3 && got.byte_size == 12 && got.device_type == TB_DEVICE_CPU);
  CHECK(got.allocation_type == TB_ALLOCATION_CUSTOM && !got.quantization && !got.sparsity);
  FAILS(TB_TensorWrite(odd, values, 4), TB_CODE_FAILED_PRECONDITION);
  release_all();
  CHECK(freed == 1);
}

static void views(void) {
  const TB_Tensor tensor = matrix();
  const TB_Tensor flat = MAKE(TB_Reshape, tensor, INTS(-1), 1);
  CHECK(TB_Dim(flat, 0) == 6 && TB_TensorData(flat) == TB_TensorData(tensor));
  const int32_t axes[] = {1, 0};
  HOLDS(MAKE(TB_Transpose, tensor, axes, 2), 0, 3, 1, 4, 2, 5);
  HOLDS(MAKE(TB_Slice, flat, 0, 5, 2, -3), 5, 2);
  const TB_Tensor column = MAKE(TB_Index, tensor, 1, 2);
  HOLDS(MAKE(TB_Broadcast, column, INTS(2, 2), 2), 2, 5, 2, 5);
  CHECK(TB_Dim(MAKE(TB_Bitcast, tensor, TB_UINT8), 1) == 12);
  CHECK(equal(TB_TensorName(MAKE(TB_Rename, tensor, "w")), "w"));
  FAILS(TB_Index(tensor, 0, 2, &made), TB_CODE_OUT_OF_RANGE);
  release_all();
}

static void copies(void) {
  const TB_Tensor from = matrix();
  const TB_Tensor to = MAKE(TB_AllocateTensor, TB_UINT8, INTS(2, 3), 2);
  OK(TB_CopyTensor(to, from, 0));
  CHECK(holds(to, (const uint8_t[]){0, 1, 2, 3, 4, 5}, 6));
  const TB_CopyOptions options = {sizeof options,         .flags = TB_COPY_SATURATE,
                                  .max_threads = 1,       .scales = FLOATS(2, 60),
                                  .biases = FLOATS(1, 0), .count = 2};
  OK(TB_CopyTensorWithOptions(to, from, &options));
  HOLDS(MAKE(TB_CloneTensor, to, TB_FLOAT32, 0), 1, 3, 5, 180, 240, 255);
  OK(TB_SetMaxThreads(1));
  CHECK(TB_MaxThreads() == 1);
  release_all();
}

static void signatures_and_variables(void) {
  CHECK(TB_ShapesAreCompatible(INTS(TB_UNKNOWN_DIM, 3), 2, INTS(2, 3), 2) == 1);
  CHECK(TB_ShapesAreCompatible(INTS(2), 1, INTS(3), 1) == 0);
  TB_TensorSpec spec = {sizeof spec,     .dtype = TB_FLOAT32,         .rank = 1,
                        .dims = INTS(2), .flags = TB_TENSOR_VARIABLE, .signature = INTS(-1)};
  const TB_Tensor variable = MAKE(TB_NewTensorFromSpec, &spec, 0);
  OK(TB_TensorWrite(variable, FLOATS(7, 8), 8));
  HOLDS(MAKE(TB_Resize, variable, INTS(3), 1), 7, 8, 0);
  OK(TB_ResetVariable(variable));
  HOLDS(variable, 0, 0);
  CHECK(spec_of(variable).signature[0] == TB_UNKNOWN_DIM);
  spec.flags = TB_TENSOR_DATALESS;
  CHECK(spec_of(MAKE(TB_NewTensorFromSpec, &spec, 0)).allocation_type == TB_ALLOCATION_NONE);
  release_all();
}

static void quantization(void) {
  const TB_TensorSpec spec = {sizeof spec,        .dtype = TB_INT8, .rank = 2,
                              .dims = INTS(2, 3), .scale = 0.5,     .zero_point = -1};
  const TB_Tensor tensor = MAKE(TB_NewTensorFromSpec, &spec, 0);
  OK(TB_CopyTensor(tensor, matrix(), 0));
  CHECK(holds(MAKE(TB_RawView, tensor), (const int8_t[]){-1, 1, 3, 5, 7, 9}, 6));
  const TB_Quantization by_column = {sizeof by_column, .scales = FLOATS(1, 2, 4),
                                     .zero_points = INTS(0, 1, 2), .count = 3, .axis = 1};
  const TB_Tensor view = MAKE(TB_WithQuantization, tensor, &by_column);
  HOLDS(MAKE(TB_CloneTensor, view, TB_FLOAT32, 0), -1, 0, 4, 5, 12, 28);
  const TB_Quantization* got = spec_of(view).quantization;
  CHECK(got->count == 3 && got->axis == 1 && got->scales[2] == 4 && got->zero_points[2] == 2);
  release_all();
}

static void sparsity(void) {
  float values[] = {7, 8};
  const TB_SparseLevel levels[] = {
      {.format = TB_SPARSE_LEVEL_DENSE, .dense_size = 2},
      {TB_SPARSE_LEVEL_CSR, 0, (const int32_t[]){0, 1, 2}, 3, (const int32_t[]){2, 0}, 2}};
  const TB_Sparsity csr = {sizeof csr, .level_count = 2, .traversal_order = (const int32_t[]){0, 1},
                           .levels = levels};
  const TB_TensorSpec spec = {sizeof spec, .dtype = TB_FLOAT32, .rank = 2, .dims = INTS(2, 3),
                              .sparsity = &csr};
  const TB_Storage storage = MAKE(TB_NewStorage, values, sizeof values, NULL, NULL, 0);
  const TB_Tensor tensor = MAKE(TB_NewTensorFromSpec, &spec, storage);
  HOLDS(tensor, 0, 0, 7, 8, 0, 0);
  CHECK(spec_of(tensor).sparsity->levels[1].indices[0] == 2);
  release_all();
}

static void strings(void) {
  const char* const words[] = {"one", "three"};
  const TB_Tensor tensor = MAKE(TB_NewStringTensor, INTS(2), 1, words, NULL);
  CHECK(holds_string(tensor, 1, "three") && spec_of(tensor).string_capacity == 8);
  OK(TB_TensorWriteStrings(tensor, words, (const size_t[]){2, 1}));
  CHECK(holds_string(tensor, 0, "on") && holds_string(tensor, 1, "t"));

  // A count, three offsets and the text.
  static const char expected[] = "\2\0\0\0\20\0\0\0\22\0\0\0\23\0\0\0ont";
  TB_Buffer* buffer = TB_NewBuffer();
  OK(TB_ToTFLiteStrings(tensor, buffer));
  CHECK(buffer->length == 19 && memcmp(buffer->data, expected, 19) == 0);
  TB_DeleteBuffer(buffer);
  CHECK(holds_string(MAKE(TB_FromTFLiteStrings, INTS(2), 1, expected, 19), 0, "on"));
  release_all();
}

int main(void) {
  types();
  wrapping();
  views();
  copies();
  signatures_and_variables();
  quantization();
  sparsity();
  strings();
  return 0;
}
