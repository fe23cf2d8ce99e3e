// Converts a file's float32 tensors to bfloat16, one tensor at a time.
// With no arguments, it converts a small file of its own in place.
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>

#include "check.h"

static void convert(const char* from, const char* to) {
  TB_File file;
  TB_Writer writer;
  check(TB_OpenFile(from, 0, &file));
  check(TB_NewWriter(to, TB_FORMAT_SAFETENSORS, 0, &writer));

  for (int64_t i = 0; i < TB_FileMetadataCount(file); ++i) {
    TB_Metadata entry = {.struct_size = sizeof entry};
    check(TB_FileMetadataAt(file, i, &entry));
    check(TB_WriterAddMetadata(writer, entry.key, entry.value));
  }
  for (int64_t i = 0; i < TB_FileTensorCount(file); ++i) {
    TB_TensorSpec spec = {.struct_size = sizeof spec};
    check(TB_GetFileTensorSpec(file, i, &spec));
    const int32_t dtype = spec.dtype == TB_FLOAT32 ? TB_BFLOAT16 : spec.dtype;
    check(TB_WriterDeclareTensor(writer, spec.name, dtype, spec.dims, spec.rank));
  }
  for (int64_t i = 0; i < TB_FileTensorCount(file); ++i) {
    TB_Tensor tensor;
    check(TB_FileTensorAt(file, i, &tensor));
    check(TB_WriterWriteTensor(writer, TB_TensorName(tensor), tensor, 0));
    TB_Release(tensor);
  }
  check(TB_WriterCommit(writer, NULL));
  TB_Release(writer);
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
