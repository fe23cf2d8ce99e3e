// Lists a file's tensors through a callback, which here reads a stream and counts the bytes.
// With no arguments, it lists a small file of its own.
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>

#include "check.h"

static size_t fetched;

// Only one thread uses this file. Otherwise the stream would need a lock.
static TB_Status fetch(int64_t offset, void* to, size_t length, void* stream) {
  fetched += length;
  if (fseek(stream, offset, SEEK_SET) == 0 && fread(to, 1, length, stream) == length) return 0;
  return TB_NewStatus(TB_CODE_UNAVAILABLE, "the stream failed");
}

static int list(const char* path) {
  FILE* stream = fopen(path, "rb");
  if (!stream) return 1;
  const long size = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
  const TB_FileReader reader = {
      .struct_size = sizeof reader, .name = path, .file_size = size, .read = fetch, .arg = stream};
  TB_File file;
  check(TB_OpenFileFromReader(&reader, NULL, &file));
  for (int64_t i = 0; i < TB_FileTensorCount(file); ++i) puts(TB_FileTensorName(file, i));
  printf("fetched %zu of %ld bytes\n", fetched, size);
  TB_Release(file);
  return fclose(stream);
}

int main(int argc, char** argv) {
  if (argc == 2) return list(argv[1]);
  const char* path = "open_reader.safetensors";
  const int64_t dims[] = {1000, 1000};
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
  return list(path) == 0 && remove(path) == 0 && fetched < 10000 ? 0 : 1;
}
