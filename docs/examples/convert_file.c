// Converts a file's floating-point tensors to bfloat16, one tensor at a time.
// With no arguments, it converts a small file of its own in place.
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>

#include "check.h"

static void warn(const char* text, void* arg) { fprintf(arg, "%s\n", text); }

static void convert(const char* from, const char* to) {
  const TB_SaveOptions save = {.struct_size = sizeof save, .dtype = TB_BFLOAT16};
  const TB_ConvertOptions options = {
      .struct_size = sizeof options, .save = &save, .warning = warn, .arg = stderr};
  TB_File file;
  check(TB_OpenFile(from, 0, &file));
  check(TB_ConvertFile(file, to, &options));
  TB_Release(file);
}

int main(int argc, char** argv) {
  if (argc == 3) {
    convert(argv[1], argv[2]);
    return 0;
  }
  const char* path = "convert_file.safetensors";
  const int64_t dims[] = {4, 4};
  const TB_TensorSpec zeros = {.struct_size = sizeof zeros,
                               .dtype = TB_FLOAT32,
                               .rank = 2,
                               .dims = dims,
                               .name = "w",
                               .flags = TB_MEMORY_ZEROED};
  TB_Tensor tensor;
  check(TB_NewTensorFromSpec(&zeros, 0, &tensor));
  check(TB_SaveFile(path, &tensor, 1, 0));
  TB_Release(tensor);

  convert(path, path);

  TB_File file;
  check(TB_OpenFile(path, 0, &file));
  check(TB_FindTensor(file, "w", &tensor));
  const int32_t dtype = TB_TensorType(tensor);
  TB_Release(file);
  TB_Release(tensor);
  return remove(path) == 0 && dtype == TB_BFLOAT16 ? 0 : 1;
}
