// A plugin that links libtensorbuf.so.1, for the Java tests.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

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

static TB_Status CopySevens(TB_DelegateCopy* copy, void* arg) {
  (void)arg;
  for (size_t i = 0; i < copy->size; ++i) ((uint8_t*)copy->host)[i] = 7;
  return 0;
}

// A delegate whose every buffer is full of sevens, or 0 on failure.
TB_Delegate MakeDelegate(void) {
  TB_DelegateSpec spec = {.struct_size = sizeof spec, .name = "sevens", .copy_from = CopySevens};
  TB_Delegate delegate = 0;
  TB_NewDelegate(&spec, 0, &delegate);
  return delegate;
}

static TB_Signal last_signal;

static void* Signal(void* unused) {
  (void)unused;
  if (TB_SignalFence(last_signal, 0) == 0) puts("signalled after the JVM");
  return NULL;
}

static void SignalOnNewThread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, Signal, NULL) == 0) pthread_join(thread, NULL);
}

// Ends a fence as the process exits, when no Java code can run any more.
int64_t SignalAtExit(TB_Signal signal) {
  last_signal = signal;
  return atexit(SignalOnNewThread);
}
