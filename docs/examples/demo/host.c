// The demo's host. It is not linked to tensorbuf: it finds each function with dlsym.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tensorbuf/tensorbuf.h>

#include "../modules.h"
#include "plugin.h"

enum { SHOWN_TENSORS = 4 };

// The function `name` of a module, with the type that its header gives it.
#define FIND(module, name) ((__typeof__(&(name)))find(module, #name))
#define TB(name) FIND(library, TB_##name)

static void* library;

static _Noreturn void fail(const char* message) {
  fflush(stdout);
  fprintf(stderr, "demo: %s\n", message);
  exit(1);
}

static void* load(const char* path) {
  void* module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!module) fail(dlerror());
  return module;
}

static void* find(void* module, const char* name) {
  void* function = dlsym(module, name);
  if (!function) fail(dlerror());
  return function;
}

static void check(TB_Status status) {
  char message[TB_MESSAGE_CAPACITY];
  if (status) fail(TB(Message)(status, message, sizeof message));
}

static TB_MemoryStats report(const char* step) {
  TB_MemoryStats stats = {.struct_size = sizeof stats};
  check(TB(GetMemoryStats)(&stats));
  printf("%-22s live handles: %-5" PRId64 " bytes mapped: %-11" PRId64 " allocated: %" PRId64 "\n",
         step, stats.live_handles, stats.mapped_bytes, stats.allocated_bytes);
  return stats;
}

// The first element of a tensor that has one, through a view and a converting copy.
static double first_value(TB_Tensor tensor) {
  double value = 0;
  TB_Tensor source = 0;
  TB_Tensor target = 0;
  TB_Tensor whole = 0;
  check(TB(Reshape)(tensor, (int64_t[]){-1}, 1, &whole));
  check(TB(Index)(whole, 0, 0, &source));
  check(TB(NewTensor)(TB_FLOAT64, NULL, 0, &value, sizeof value, NULL, NULL, &target));
  check(TB(CopyTensor)(target, source, 0));
  check(TB(Release)(whole));
  check(TB(Release)(source));
  check(TB(Release)(target));
  return value;
}

static void show(TB_Tensor before, TB_Tensor after) {
  char text[160];
  const int64_t length = TB(Describe)(before, text, sizeof text);
  printf("  %s%s\n", text, length < (int64_t)sizeof text ? "" : "...");
  if (TB(TensorType)(after) != TB_BFLOAT16) {
    printf("    -> not floating-point, so shared as it is\n");
  } else if (TB(TensorElementCount)(after) == 0) {
    printf("    -> bfloat16, empty\n");
  } else {
    printf("    -> bfloat16, %" PRId64 " bytes; the first value goes from %.7g to %.7g\n",
           TB(TensorByteSize)(after), first_value(before), first_value(after));
  }
}

// Takes a handle to each of the file's tensors, and closes the file. The caller frees the array.
static TB_Tensor* read_tensors(const char* path, int64_t* count) {
  TB_File file = 0;
  check(TB(OpenFile)(path, 0, &file));
  report("opened the file");
  const int64_t listed = TB(FileTensorCount)(file);
  TB_Tensor* tensors = calloc(listed + 1, sizeof *tensors);
  if (!tensors) fail("out of memory");
  *count = 0;
  for (int64_t i = 0; i < listed; ++i) {
    const TB_Status status = TB(FileTensorAt)(file, i, &tensors[*count]);
    if (TB(GetCode)(status) == TB_CODE_UNIMPLEMENTED) continue;
    check(status);
    ++*count;
  }
  report("took its tensors");
  if (*count < listed) printf("  left %" PRId64 " that tensorbuf cannot hold\n", listed - *count);
  check(TB(Release)(file));
  report("closed the file");
  return tensors;
}

// Replaces each tensor with what the plugin makes of it.
static void convert(const char* plugin_path, TB_Tensor* tensors, int64_t count) {
  void* plugin = load(plugin_path);
  int64_t converted = 0;
  printf("handing them to the plugin:\n");
  for (int64_t i = 0; i < count; ++i) {
    TB_Tensor result = 0;
    check(FIND(plugin, plugin_convert)(tensors[i], &result));
    if (i < SHOWN_TENSORS) show(tensors[i], result);
    converted += TB(TensorType)(result) == TB_BFLOAT16;
    check(TB(Release)(tensors[i]));
    tensors[i] = result;
  }
  if (count > SHOWN_TENSORS) printf("  ... and %" PRId64 " more\n", count - SHOWN_TENSORS);
  printf("  %" PRId64 " of %" PRId64 " are now bfloat16\n", converted, count);
  dlclose(plugin);
  report("unloaded the plugin");
}

int main(int argc, char** argv) {
  if (argc != 4) fail("usage: host LIBRARY PLUGIN FILE");
  library = load(argv[1]);

  int64_t count = 0;
  TB_Tensor* tensors = read_tensors(argv[3], &count);
  convert(argv[2], tensors, count);
  for (int64_t i = 0; i < count; ++i) check(TB(Release)(tensors[i]));
  free(tensors);

  const TB_MemoryStats stats = report("released everything");
  if (stats.live_handles || stats.live_storages) fail("something is still live");
  return 0;
}
