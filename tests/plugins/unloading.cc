// A host that has the library only through a plugin, which it closes while exports and threads
// live: unloading PLUGIN. It links no C++ runtime, so the plugin's is the first that gets loaded.
#include <pthread.h>

#include "plugin.h"
#include "support.h"
#include "tests/capi/foreign.h"

namespace {

constexpr const char* kLibrary = "libtensorbuf.so.1";

void* plugin;
pthread_barrier_t barrier;
float lent[] = {1, 2, 3};

TB_Tensor lend(int* freed) {
  const int64_t count = 3;
  TB_Tensor tensor = 0;
  CHECK(IN(plugin, TB_NewTensor)(TB_FLOAT32, &count, 1, lent, sizeof lent, count_call, freed,
                                 &tensor) == 0);
  return tensor;
}

// The library learns of this thread's end, after the dlclose, through a pthread key.
void* use_then_wait(void* freed) {
  CHECK(IN(plugin, TB_Release)(lend(static_cast<int*>(freed))) == 0);
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return nullptr;
}

// The library's own threads wait for more work for a second after this.
void copy_in_parallel() {
  const int64_t count = 4 << 20;
  TB_Tensor from = 0;
  TB_Tensor to = 0;
  CHECK(IN(plugin, TB_AllocateTensor)(TB_INT32, &count, 1, &from) == 0);
  CHECK(IN(plugin, TB_CloneTensor)(from, TB_INT64, 0, &to) == 0);
  CHECK(IN(plugin, TB_Release)(from) == 0 && IN(plugin, TB_Release)(to) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2 && !is_loaded(kLibrary) && !is_loaded("libstdc++.so.6"));
  plugin = load(argv[1]);
  CHECK(IN(plugin, TB_GetCode)(IN(plugin, plugin_keep)(12345)) == TB_CODE_INVALID_ARGUMENT);

  int freed = 0;
  const TB_Tensor tensor = lend(&freed);
  TB_Storage storage = 0;
  DLManagedTensorVersioned* managed = nullptr;
  ArrowSchema schema{};
  ArrowArray array{};
  TB_Buffer buffer{};
  CHECK(IN(plugin, TB_ToDLPack)(tensor, &managed) == 0);
  CHECK(IN(plugin, TB_ToArrow)(tensor, 0, &schema, &array) == 0);
  CHECK(IN(plugin, TB_TensorStorage)(tensor, &storage) == 0);
  CHECK(IN(plugin, TB_StorageToBuffer)(storage, &buffer) == 0);
  CHECK(IN(plugin, TB_Release)(storage) == 0);

  int freed_by_thread = 0;
  pthread_barrier_init(&barrier, nullptr, 2);
  pthread_t thread{};
  CHECK(pthread_create(&thread, nullptr, use_then_wait, &freed_by_thread) == 0);
  pthread_barrier_wait(&barrier);
  copy_in_parallel();
  CHECK(dlclose(plugin) == 0 && !is_loaded(argv[1]) && is_loaded(kLibrary));
  pthread_barrier_wait(&barrier);
  CHECK(pthread_join(thread, nullptr) == 0 && freed_by_thread == 1);

  void* library = load(kLibrary);
  CHECK(IN(library, TB_Release)(tensor) == 0 && IN(library, TB_LiveHandleCount)() == 0);
  CHECK(dlclose(library) == 0);
  CHECK(managed->dl_tensor.data == lent && array.buffers[1] == lent && buffer.data == lent);
  schema.release(&schema);
  array.release(&array);
  buffer.data_deallocator(lent, buffer.length);
  CHECK(freed == 0);
  managed->deleter(managed);
  CHECK(freed == 1);
}
