// Native code that holds tensors for the tests, and lets go at awkward moments.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorbuf/tensorbuf.h>

TB_Tensor MakeTensor(void) {
  const int64_t dims[] = {2};
  const float values[] = {1.5F, -2.0F};
  TB_Tensor tensor = 0;
  TB_AllocateTensor(TB_FLOAT32, dims, 1, &tensor);
  TB_TensorWrite(tensor, values, sizeof(values));
  return tensor;
}

static void* Release(void* handle) {
  TB_ReleaseDeallocator(NULL, 0, handle);
  return NULL;
}

void ReleaseOnThread(TB_Handle handle) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, Release, (void*)(uintptr_t)handle) != 0) abort();
  pthread_join(thread, NULL);
}

enum { kCapacity = 100000 };
static TB_Handle held[kCapacity];
static int held_count;

void Hold(TB_Handle handle) {
  if (held_count == kCapacity) abort();
  held[held_count++] = handle;
}

// The C library runs these after Python has ended.
static void ReleaseHeld(void) {
  for (int i = 0; i < held_count; ++i)
    (i % 2 ? ReleaseOnThread(held[i]) : (void)TB_Release(held[i]));
  printf("%d live\n", (int)TB_LiveHandleCount());
}

void ReleaseHeldAfterExit(void) { atexit(ReleaseHeld); }

static pthread_t releaser;

static void* ReleaseEach(void* unused) {
  for (int i = 0; i < held_count; ++i) TB_Release(held[i]);
  return unused;
}

static void JoinReleaser(void) {
  pthread_join(releaser, NULL);
  printf("%d live\n", (int)TB_LiveHandleCount());
}

// Like a thread pool that is still at work when Python ends, and is joined after that.
void ReleaseHeldDuringExit(void) {
  if (pthread_create(&releaser, NULL, ReleaseEach, NULL) != 0) abort();
  atexit(JoinReleaser);
}

// Each byte of a buffer is its handle.
static TB_Status CopyFrom(TB_DelegateCopy* copy, void* unused) {
  (void)unused;
  memset(copy->host, (int)copy->buffer_handle, copy->size);
  return 0;
}

TB_Delegate MakeDelegate(void) {
  const TB_DelegateSpec spec = {.struct_size = sizeof(spec), .name = "c", .copy_from = CopyFrom};
  TB_Delegate delegate = 0;
  TB_NewDelegate(&spec, 0, &delegate);
  return delegate;
}

static void ReadHeld(void) {
  char message[TB_MESSAGE_CAPACITY];
  puts(TB_Message(TB_TensorWaitForReadReady(held[0], -1, NULL), message, sizeof(message)));
  TB_Release(held[0]);
}

void ReadAfterExit(TB_Tensor tensor) {
  Hold(tensor);
  atexit(ReadHeld);
}
