// Converts a value and reads an error, which needs the kernels and the C++ runtime to be linked.
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>

int main(void) {
  float value = 1.5f;
  uint16_t bits = 0;
  TB_Tensor from = 0;
  TB_Tensor to = 0;
  if (TB_NewTensor(TB_FLOAT32, NULL, 0, &value, sizeof value, NULL, NULL, &from) ||
      TB_CloneTensor(from, TB_BFLOAT16, 0, &to) || TB_TensorRead(to, &bits, sizeof bits) ||
      TB_Release(from) || TB_Release(to)) {
    return 1;
  }
  if (TB_Version() != TB_VERSION || TB_GetCode(TB_Release(to)) != TB_CODE_INVALID_ARGUMENT) {
    return 1;
  }
  printf("%04x\n", bits);
  return 0;
}
