// The tutorial's task: the first rows of a model's embedding table, saved as float16 for NumPy.
#include "check.h"

static void print(TB_Handle handle) {
  char text[TB_MESSAGE_CAPACITY];
  TB_Describe(handle, text, sizeof text);
  puts(text);
}

int main(int argc, char** argv) {
  TB_File file;
  check(TB_OpenFile(argc > 1 ? argv[1] : "model.safetensors", 0, &file));
  for (int64_t i = 0; i < TB_FileTensorCount(file); ++i) puts(TB_FileTensorName(file, i));

  TB_Tensor table;
  check(TB_FindTensor(file, "embedding.weight", &table));
  check(TB_Release(file));
  print(table);

  TB_Tensor rows;
  check(TB_Slice(table, /*axis=*/0, /*start=*/0, /*count=*/100, /*step=*/1, &rows));
  check(TB_Release(table));
  const float* values = TB_TensorData(rows);
  printf("the first value is %.3f\n", values[0]);

  TB_Tensor half;
  check(TB_CloneTensor(rows, TB_FLOAT16, 0, &half));
  check(TB_Release(rows));
  print(half);

  const char* names[] = {"embedding"};
  check(TB_SaveTensors("embedding.npz", names, &half, 1, NULL));
  check(TB_Release(half));

  const TB_Status status = TB_Release(half);
  expect(TB_GetCode(status) == TB_CODE_INVALID_ARGUMENT, "a second release is refused");
  expect(TB_LiveHandleCount() == 0, "nothing is left");
  return 0;
}
