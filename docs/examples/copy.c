// Changes layout and type in one pass: a strided matrix to 8-bit floats, and an image to planes.
#include "check.h"

static void convert_a_strided_matrix(void) {
  float values[] = {1, 2, 3, 4, 5, 1000};
  TB_Storage storage;
  check(TB_NewStorage(values, sizeof values, NULL, NULL, 0, &storage));

  const int64_t dims[] = {2, 3}, strides[] = {1, 2};
  TB_TensorSpec spec = {.struct_size = sizeof spec,
                        .dtype = TB_FLOAT32,
                        .rank = 2,
                        .dims = dims,
                        .strides = strides,
                        .name = "column-major"};
  TB_Tensor weights;
  check(TB_NewTensorFromSpec(&spec, storage, &weights));  // a storage of 0 allocates
  check(TB_GetTensorSpec(weights, &spec));                // now also data, byte_size and more
  expect(spec.data == values && spec.byte_size == sizeof values, "the spec describes the tensor");

  TB_Tensor transposed, small;
  check(TB_Transpose(weights, NULL, 0, &transposed));                             // a view
  check(TB_CloneTensor(transposed, TB_FLOAT8_E4M3FN, TB_COPY_SATURATE, &small));  // one pass
  const uint8_t* bits = TB_TensorData(small);
  expect(bits[1] == 0x40 && bits[5] == 0x7E, "2 stays 2, and 1000 becomes 448");

  const TB_Handle handles[] = {storage, weights, transposed, small};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; ++i) check(TB_Release(handles[i]));
}

static void normalize_an_image(void) {
  uint8_t bytes[] = {10, 20, 30, 40, 50, 60};
  TB_Tensor pixels, input;
  check(TB_NewTensor(TB_UINT8, (int64_t[]){1, 2, 3}, 3, bytes, sizeof bytes, NULL, NULL, &pixels));
  check(TB_AllocateTensor(TB_FLOAT32, (int64_t[]){3, 1, 2}, 3, &input));

  // uint8 pixels [height, width, 3] to a model's float32 input [3, height, width]
  const int32_t axes[] = {2, 0, 1};
  const float scales[] = {1, 0.5F, 0.25F}, biases[] = {0, -1, -2};
  const TB_CopyOptions options = {
      .struct_size = sizeof options, .scales = scales, .biases = biases, .count = 3, .axis = 0};
  TB_Tensor planes;
  check(TB_Transpose(pixels, axes, 3, &planes));
  check(TB_CopyTensorWithOptions(input, planes, &options));
  const float* values = TB_TensorData(input);
  expect(values[1] == 40 && values[2] == 9 && values[5] == 13, "each channel has its own pair");

  const TB_Handle handles[] = {pixels, input, planes};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; ++i) check(TB_Release(handles[i]));
}

static void look_up_and_batch(void) {
  float values[] = {0, 1, 10, 11, 20, 21}, minus_one = -1;
  int32_t numbers[] = {2, 0};
  TB_Tensor table, ids, padding;
  check(TB_NewTensor(TB_FLOAT32, (int64_t[]){3, 2}, 2, values, sizeof values, NULL, NULL, &table));
  check(TB_NewTensor(TB_INT32, (int64_t[]){2}, 1, numbers, sizeof numbers, NULL, NULL, &ids));
  check(TB_NewTensor(TB_FLOAT32, NULL, 0, &minus_one, sizeof minus_one, NULL, NULL, &padding));

  TB_Tensor rows, batch;
  check(TB_Take(table, 0, ids, 0, 0, &rows));  // [2, 2] from [3, 2]
  const TB_Tensor parts[] = {rows, table};
  check(TB_Concatenate(parts, 2, 0, padding, 0, TB_CONCATENATE_STACK, &batch));  // [2, 3, 2]
  const float* all = TB_TensorData(batch);
  expect(all[0] == 20 && all[4] == -1 && all[11] == 21, "two rows, padding, and the table");

  const TB_Handle handles[] = {table, ids, padding, rows, batch};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; ++i) check(TB_Release(handles[i]));
}

int main(void) {
  look_up_and_batch();
  convert_a_strided_matrix();
  normalize_an_image();
  return 0;
}
