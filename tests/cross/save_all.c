// Saves a model in each way that 1.0's saved_files.c does not, in the working folder.
#include <tensorbuf/tensorbuf.h>

#include "docs/examples/check.h"

static void convert(TB_File file, const char* path, int32_t dtype, int64_t max_shard_bytes) {
  const TB_SaveOptions save = {
      .struct_size = sizeof save, .dtype = dtype, .max_shard_bytes = max_shard_bytes};
  const TB_ConvertOptions options = {.struct_size = sizeof options, .save = &save};
  check(TB_ConvertFile(file, path, &options));
}

int main(int argc, char** argv) {
  TB_File file = 0;
  check(TB_OpenFile(argv[argc - 1], 0, &file));
  convert(file, "bfloat16.safetensors", TB_BFLOAT16, 0);
  convert(file, "float16.gguf", TB_FLOAT16, 0);
  convert(file, "float64.npz", TB_FLOAT64, 0);
  convert(file, "shards/", 0, 100000);
  return TB_Release(file);
}
