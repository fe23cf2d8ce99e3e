// Gives memory to a tensor, takes a view, and releases them in the "wrong" order, once too often.
#include "check.h"

static int frees;

static void free_values(void* data, size_t length, void* arg) {
  (void)length, (void)arg;
  free(data);
  ++frees;
}

int main(void) {
  const int64_t dims[] = {2, 3};
  const size_t size = 6 * sizeof(float);
  float* values = calloc(1, size);
  TB_Tensor matrix, row;
  const TB_Status status =
      TB_NewTensor(TB_FLOAT32, dims, 2, values, size, free_values, NULL, &matrix);
  if (status != 0) free(values);  // a call that fails takes nothing
  check(status);

  check(TB_Index(matrix, 0, 1, &row));
  check(TB_Release(matrix));
  expect(TB_Release(matrix) != 0, "a second release is an error, not a crash");
  expect(TB_TensorData(row) == &values[3] && frees == 0, "the view keeps the bytes");
  check(TB_Release(row));
  expect(frees == 1, "the last owner frees them");
  return 0;
}
