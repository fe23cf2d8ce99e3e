// tensorbuf through dlopen and libffi, with none of its headers: smoke LIBRARY FILE.
// This is what an interpreter's FFI does underneath.
#include <dlfcn.h>
#include <ffi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TB_CODE_INVALID_ARGUMENT = 3, TB_MESSAGE_CAPACITY = 1024, MAX_ARGUMENTS = 8 };

typedef uint64_t Handle;

typedef struct Buffer {
  const void* data;
  size_t length;
  void (*data_deallocator)(void* data, size_t length);
} Buffer;

typedef struct MemoryStats {
  size_t struct_size;
  int64_t live_handles, live_storages;
  int64_t allocated_bytes, peak_allocated_bytes, wrapped_bytes, mapped_bytes;
} MemoryStats;

typedef struct Argument {
  ffi_type* type;
  void* value;
} Argument;

// libffi widens an integer result to a whole register.
typedef union Result {
  ffi_sarg integer;
  void* pointer;
  Buffer buffer;
} Result;

#define I32(x)                         \
  {                                    \
    &ffi_type_sint32, &(int32_t) { x } \
  }
#define U32(x)                          \
  {                                     \
    &ffi_type_uint32, &(uint32_t) { x } \
  }
#define HANDLE(x)                     \
  {                                   \
    &ffi_type_uint64, &(Handle) { x } \
  }
#define SIZE(x)                      \
  {                                  \
    &ffi_type_ulong, &(size_t) { x } \
  }
#define POINTER(x)                          \
  {                                         \
    &ffi_type_pointer, &(const void*) { x } \
  }
#define CALL(type, name, ...) call(type, name, (Argument[]){__VA_ARGS__, {0}})
#define STATUS(name, ...) ((int32_t)CALL(&ffi_type_sint32, name, __VA_ARGS__).integer)

static void* library;

static void expect(bool condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "expected %s\n", what);
  exit(1);
}

// `arguments` ends with one that has no type.
static Result call(ffi_type* result_type, const char* name, const Argument* arguments) {
  ffi_type* types[MAX_ARGUMENTS];
  void* values[MAX_ARGUMENTS];
  unsigned count = 0;
  for (; arguments[count].type; ++count) {
    types[count] = arguments[count].type;
    values[count] = arguments[count].value;
  }
  ffi_cif cif;
  void* function = dlsym(library, name);
  expect(function && ffi_prep_cif(&cif, FFI_DEFAULT_ABI, count, result_type, types) == FFI_OK,
         name);
  Result result = {0};
  ffi_call(&cif, FFI_FN(function), &result, values);
  return result;
}

static const char* message(int32_t status, char text[TB_MESSAGE_CAPACITY]) {
  return CALL(&ffi_type_pointer, "TB_Message", I32(status), POINTER(text),
              SIZE(TB_MESSAGE_CAPACITY))
      .pointer;
}

static void check(int32_t status) {
  if (!status) return;
  fprintf(stderr, "%s\n", message(status, (char[TB_MESSAGE_CAPACITY]){0}));
  exit(1);
}

static int64_t live_handles(void) {
  return call(&ffi_type_sint64, "TB_LiveHandleCount", &(Argument){0}).integer;
}

static void release(const Handle* handle) { check(STATUS("TB_Release", HANDLE(*handle))); }

static Handle open_tensor(const char* path) {
  Handle file = 0;
  Handle tensor = 0;
  check(STATUS("TB_OpenFile", POINTER(path), U32(0), POINTER(&file)));
  check(STATUS("TB_FindTensor", HANDLE(file), POINTER("w"), POINTER(&tensor)));
  release(&file);
  return tensor;
}

static void make_and_free_a_buffer(void) {
  ffi_type* fields[] = {&ffi_type_pointer, &ffi_type_ulong, &ffi_type_pointer, NULL};
  ffi_type buffer_type = {.type = FFI_TYPE_STRUCT, .elements = fields};
  void* made = CALL(&ffi_type_pointer, "TB_NewBufferFromString", POINTER("a\0b"), SIZE(3)).pointer;
  const Buffer buffer = CALL(&buffer_type, "TB_GetBuffer", POINTER(made)).buffer;
  expect(buffer.length == 3 && memcmp(buffer.data, "a\0b", 3) == 0, "the buffer's three bytes");
  CALL(&ffi_type_void, "TB_DeleteBuffer", POINTER(made));
}

// The body of a closure with TB_Deallocator's signature.
static void take_back(ffi_cif* cif, void* result, void** arguments, void* context) {
  (void)cif, (void)result, (void)context;
  free(*(void**)arguments[0]);
  ++**(int**)arguments[2];
}

static void lend_memory(void) {
  ffi_cif cif;
  ffi_type* parameters[] = {&ffi_type_pointer, &ffi_type_ulong, &ffi_type_pointer};
  void* deallocator = NULL;
  ffi_closure* closure = ffi_closure_alloc(sizeof *closure, &deallocator);
  expect(closure && ffi_prep_cif(&cif, FFI_DEFAULT_ABI, 3, &ffi_type_void, parameters) == FFI_OK &&
             ffi_prep_closure_loc(closure, &cif, take_back, NULL, deallocator) == FFI_OK,
         "a closure");

  void* memory = malloc(16);
  int returns = 0;
  Handle first = 0;
  Handle second = 0;
  check(STATUS("TB_NewStorage", POINTER(memory), SIZE(16), POINTER(deallocator), POINTER(&returns),
               U32(0), POINTER(&first)));
  check(STATUS("TB_Retain", HANDLE(first), POINTER(&second)));
  release(&first);
  expect(CALL(&ffi_type_pointer, "TB_StorageData", HANDLE(second)).pointer == memory, "no copy");
  expect(returns == 0, "the loan to last while it has an owner");
  release(&second);
  expect(returns == 1, "the memory back once");
  ffi_closure_free(closure);
}

static void read_a_file(const char* path) {
  const Handle tensor = open_tensor(path);
  const float* values = CALL(&ffi_type_pointer, "TB_TensorData", HANDLE(tensor)).pointer;
  expect(values[0] == 7 && values[1] == 8 && values[2] == 9 && values[3] == 10, "7, 8, 9, 10");
  MemoryStats stats = {.struct_size = sizeof stats};
  check(STATUS("TB_GetMemoryStats", POINTER(&stats)));
  expect(stats.mapped_bytes > 0 && stats.allocated_bytes == 0, "a mapping and no copy");
  release(&tensor);
}

static void release_twice(const char* path) {
  const Handle tensor = open_tensor(path);
  release(&tensor);
  const int32_t status = STATUS("TB_Release", HANDLE(tensor));
  expect(STATUS("TB_GetCode", I32(status)) == TB_CODE_INVALID_ARGUMENT, "an invalid argument");
  expect(strstr(message(status, (char[TB_MESSAGE_CAPACITY]){0}), "released"), "the reason");
}

// C has no collector; the end of a scope is the nearest thing.
static void forget_a_handle(const char* path) {
  __attribute__((cleanup(release))) const Handle tensor = open_tensor(path);
  expect(tensor && live_handles() == 1, "one live handle");
}

int main(int argc, char** argv) {
  expect(argc == 3, "two arguments: LIBRARY FILE");
  library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  expect(library, "the library to load");
  make_and_free_a_buffer();
  lend_memory();
  read_a_file(argv[2]);
  release_twice(argv[2]);
  forget_a_handle(argv[2]);
  expect(live_handles() == 0, "no live handle");
  puts("C: ok");
  return 0;
}
