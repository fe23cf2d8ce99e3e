// Quantizes a matrix with a scale for each row, and gets its values back.
#include "check.h"

int main(void) {
  const int64_t dims[] = {2, 2};
  float values[] = {1, 2, 1, 2};
  TB_Tensor floats, quantized, back, integers;
  check(TB_NewTensor(TB_FLOAT32, dims, 2, values, sizeof values, NULL, NULL, &floats));

  const float scales[] = {0.5F, 0.25F};
  const TB_Quantization rows = {
      .struct_size = sizeof rows, .scales = scales, .count = 2, .axis = 0};
  const TB_TensorSpec spec = {
      .struct_size = sizeof spec, .dtype = TB_INT8, .rank = 2, .dims = dims, .quantization = &rows};
  check(TB_NewTensorFromSpec(&spec, 0, &quantized));
  check(TB_CopyTensor(quantized, floats, 0));              // quantizes
  check(TB_CloneTensor(quantized, TB_FLOAT32, 0, &back));  // dequantizes
  check(TB_RawView(quantized, &integers));                 // no copy

  const int8_t* stored = TB_TensorData(integers);
  const float* restored = TB_TensorData(back);
  expect(stored[1] == 4 && stored[3] == 8 && restored[3] == 2, "each row has its own scale");

  const TB_Handle handles[] = {floats, quantized, back, integers};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; ++i) check(TB_Release(handles[i]));
  return 0;
}
