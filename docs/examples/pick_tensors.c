// Saves two of a model's tensors as an npz.
#include "check.h"

int main(void) {
  TB_File file;
  TB_Tensor weight, bias;
  check(TB_OpenFile("model.safetensors", 0, &file));
  check(TB_FindTensor(file, "dense.weight", &weight));
  check(TB_FindTensor(file, "dense.bias", &bias));
  check(TB_Release(file));  // the mapping stays until both tensors go

  const TB_Tensor tensors[] = {weight, bias};
  check(TB_SaveFile("dense.npz", tensors, 2, 0));
  check(TB_Release(weight));
  check(TB_Release(bias));

  check(TB_OpenFile("dense.npz", 0, &file));
  expect(TB_FileTensorIndex(file, "dense.bias") == 1, "the tensors keep their names");
  check(TB_Release(file));
  return remove("dense.npz");
}
