// Make a tensor, take a view, and release them in the "wrong" order, once too often.
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>

int main(void) {
  float values[] = {0, 1, 2, 3, 4, 5};
  const int64_t dims[] = {2, 3};
  TB_Tensor matrix, row;
  if (TB_NewTensor(TB_FLOAT32, dims, 2, values, sizeof values, NULL, NULL, &matrix)) return 1;
  if (TB_Index(matrix, 0, 1, &row)) return 1;

  TB_Release(matrix);
  const TB_Status again = TB_Release(matrix);  // an error, not a crash
  char message[TB_MESSAGE_CAPACITY];
  puts(TB_Message(again, message, sizeof message));

  const float* data = TB_TensorData(row);  // the view is still good
  printf("%g %g %g\n", data[0], data[1], data[2]);
  TB_Release(row);
  return again != 0 && data == &values[3] && TB_LiveHandleCount() == 0 ? 0 : 1;
}
