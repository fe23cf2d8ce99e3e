// What the hosts share. Each is a plain program, since how its process loads and ends is the test.
#ifndef TENSORBUF_TESTS_PLUGINS_SUPPORT_H_
#define TENSORBUF_TESTS_PLUGINS_SUPPORT_H_

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(...) expect((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
// A module's own function of that name, with the type that its header gives.
#define IN(module, function) ((__typeof__(function)*)find_symbol(module, #function))

static inline void expect(bool condition, const char* text, const char* file, int line) {
  if (condition) return;
  fprintf(stderr, "%s:%d: %s\n", file, line, text);
  _exit(1);
}

static inline void* from_loader(void* result) {
  if (!result) expect(false, dlerror(), __FILE__, __LINE__);
  return result;
}

static inline void* load(const char* path) {
  return from_loader(dlopen(path, RTLD_NOW | RTLD_LOCAL));
}

static inline void* find_symbol(void* module, const char* name) {
  return from_loader(dlsym(module, name));
}

static inline bool is_loaded(const char* path) {
  void* module = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  return module && dlclose(module) == 0;
}

// A TB_Deallocator that adds 1 to the int at `arg`.
static inline void count_call(void* data, size_t length, void* arg) {
  CHECK(data && length > 0);
  __atomic_add_fetch((int*)arg, 1, __ATOMIC_SEQ_CST);
}

#endif
