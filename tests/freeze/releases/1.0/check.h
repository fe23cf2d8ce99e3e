// What the C programs of release 1.0 share. They check only what the headers promise.
#ifndef CHECK_H_
#define CHECK_H_

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorbuf/tensorbuf.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define OK(call) check_code((call), TB_CODE_OK, __FILE__, __LINE__)
#define FAILS(call, code) check_code((call), (code), __FILE__, __LINE__)
// Calls a function whose last parameter is a new handle, which lasts until release_all().
#define MAKE(function, ...) (OK(function(__VA_ARGS__, &made)), keep(made))
#define INTS(...) ((const int64_t[]){__VA_ARGS__})
#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define HOLDS(tensor, ...) CHECK(holds((tensor), FLOATS(__VA_ARGS__), sizeof FLOATS(__VA_ARGS__)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_KEPT = 256 };

static TB_Handle made, kept[MAX_KEPT];
static size_t kept_count;

static inline void check(int condition, const char* text, const char* file, int line) {
  if (condition) return;
  fprintf(stderr, "%s:%d: %s\n", file, line, text);
  exit(1);
}

static inline void check_code(TB_Status status, int32_t code, const char* file, int line) {
  char message[TB_MESSAGE_CAPACITY];
  TB_Message(status, message, sizeof message);
  check(TB_GetCode(status) == code, status ? message : "the call did not fail", file, line);
}

static inline TB_Handle keep(TB_Handle handle) {
  CHECK(handle >> 32 != 0 && handle >> 53 == 0 && kept_count < MAX_KEPT);
  return kept[kept_count++] = handle;
}

static inline TB_MemoryStats memory_stats(void) {
  TB_MemoryStats stats = {.struct_size = sizeof stats};
  OK(TB_GetMemoryStats(&stats));
  return stats;
}

static inline void release_all(void) {
  while (kept_count > 0) OK(TB_Release(kept[--kept_count]));
  CHECK(TB_LiveHandleCount() == 0 && memory_stats().live_storages == 0);
}

static inline TB_TensorSpec spec_of(TB_Tensor tensor) {
  TB_TensorSpec spec = {.struct_size = sizeof spec};
  OK(TB_GetTensorSpec(tensor, &spec));
  return spec;
}

static inline int equal(const char* text, const char* expected) {
  return text && strcmp(text, expected) == 0;
}

// Whether these are all of the tensor's bytes, in row-major order.
static inline int holds(TB_Tensor tensor, const void* expected, size_t size) {
  char bytes[256];
  if (TB_TensorByteSize(tensor) != (int64_t)size || size > sizeof bytes) return 0;
  OK(TB_TensorRead(tensor, bytes, size));
  return memcmp(bytes, expected, size) == 0;
}

static inline int holds_string(TB_Tensor tensor, int64_t index, const char* expected) {
  const char* data = NULL;
  size_t length = 0;
  OK(TB_TensorStringAt(tensor, index, &data, &length));
  return length == strlen(expected) && memcmp(data, expected, length) == 0;
}

// float32[2, 3], holding 0 to 5.
static inline TB_Tensor matrix(void) {
  const TB_Tensor tensor = MAKE(TB_AllocateTensor, TB_FLOAT32, INTS(2, 3), 2);
  OK(TB_TensorWrite(tensor, FLOATS(0, 1, 2, 3, 4, 5), 24));
  return tensor;
}

// A TB_Deallocator that adds 1 to the int at `arg`.
static inline void count_call(void* data, size_t length, void* arg) {
  CHECK(data && length > 0);
  ++*(int*)arg;
}

#endif
