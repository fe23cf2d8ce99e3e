// A plugin that links libtensorbuf.so.1, for the Java tests.
#include <pthread.h>
#include <stdint.h>

#include "tensorbuf/tensorbuf.h"

// A float32 scalar that holds 42, or 0 on failure.
TB_Tensor MakeTensor(void) {
  TB_Tensor tensor = 0;
  if (TB_AllocateTensor(TB_FLOAT32, NULL, 0, &tensor) == 0) {
    *(float*)TB_TensorMutableData(tensor) = 42;
  }
  return tensor;
}

static void* Release(void* handle) {
  TB_ReleaseDeallocator(NULL, 0, handle);
  return NULL;
}

// Releases a handle on a thread that the JVM has never seen.
int64_t ReleaseOnNewThread(TB_Handle handle) {
  pthread_t thread;
  int error = pthread_create(&thread, NULL, Release, (void*)(uintptr_t)handle);
  return error != 0 ? error : pthread_join(thread, NULL);
}
