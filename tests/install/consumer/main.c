// The main job: FROM's tensor "w" is shared, transposed, converted and saved in TO.
#include <stdio.h>
#include <stdlib.h>
#include <tensorbuf/tensorbuf.h>

static void require(int holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

static void check(TB_Status status) {
  char message[TB_MESSAGE_CAPACITY];
  require(status == 0, TB_Message(status, message, sizeof message));
}

static TB_MemoryStats memory_stats(void) {
  TB_MemoryStats stats = {.struct_size = sizeof stats};
  check(TB_GetMemoryStats(&stats));
  return stats;
}

static TB_Tensor take(const char* path, const char* name) {
  TB_File file = 0;
  TB_Tensor tensor = 0;
  check(TB_OpenFile(path, TB_OPEN_NO_COPY, &file));
  check(TB_FindTensor(file, name, &tensor));
  check(TB_Release(file));
  return tensor;
}

int main(int argc, char** argv) {
  require(argc == 3, "usage: main FROM TO");
  require(TB_Version() == TB_VERSION, "the headers and the library are of different releases");
  const TB_Tensor weights = take(argv[1], "w");

  struct DLManagedTensorVersioned* exported = NULL;
  TB_Tensor shared = 0;
  TB_Tensor imported = 0;
  TB_Tensor transposed = 0;
  check(TB_ToDLPack(weights, &exported));
  check(TB_FromDLPack(exported, &imported));
  check(TB_Rename(imported, "w", &shared));
  check(TB_Transpose(shared, NULL, 0, &transposed));
  require(TB_TensorData(shared) == TB_TensorData(weights) && memory_stats().allocated_bytes == 0,
          "the tensor was copied");
  check(TB_Release(weights));
  check(TB_Release(imported));
  check(TB_Release(shared));

  TB_Tensor half = 0;
  check(TB_CloneTensor(transposed, TB_FLOAT16, 0, &half));
  check(TB_Release(transposed));
  check(TB_SaveFile(argv[2], &half, 1, 0));
  check(TB_Release(half));

  // An error is an exception inside the library, so this also tries its C++ runtime.
  require(TB_GetCode(TB_Release(half)) == TB_CODE_INVALID_ARGUMENT, "a handle was released twice");
  const TB_MemoryStats stats = memory_stats();
  require(stats.live_handles == 0 && stats.live_storages == 0, "something is still live");
  return 0;
}
