#include "tests/abi/library.h"

#include <dlfcn.h>

#include <stdexcept>

namespace test {

const std::vector<Function>& functions() {
  static const std::vector<Function> declared = {
#include "functions.inc"
  };
  return declared;
}

void* loaded_library = nullptr;

void load_library(const char* path) {
  loaded_library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!loaded_library) throw std::runtime_error(dlerror());
}

void* symbol(const char* name) {
  if (!loaded_library) load_library(LIBRARY_PATH);
  void* address = dlsym(loaded_library, name);
  if (!address) throw std::runtime_error(dlerror());
  return address;
}

std::string message(TB_Status status) {
  char text[TB_MESSAGE_CAPACITY];
  return API(TB_Message)(status, text, sizeof text);
}

void ok(TB_Status status) {
  if (status != 0) throw std::runtime_error(message(status));
}

std::string live() {
  TB_MemoryStats stats = {.struct_size = sizeof stats};
  ok(API(TB_GetMemoryStats)(&stats));
  return std::to_string(stats.live_handles) + " handles, " + std::to_string(stats.live_storages) +
         " storages, " +
         std::to_string(stats.allocated_bytes + stats.wrapped_bytes + stats.mapped_bytes) +
         " bytes";
}

std::string description_of(TB_Handle handle) {
  char text[TB_MESSAGE_CAPACITY];
  API(TB_Describe)(handle, text, sizeof text);
  return text;
}

std::string state_of(TB_Handle handle) {
  std::string state = description_of(handle);
  if (API(TB_HandleKind)(handle) != TB_KIND_TENSOR) return state;
  state += ", version " + std::to_string(API(TB_TensorVersion)(handle)) + ", ";
  TB_Storage storage = 0;
  ok(API(TB_TensorStorage)(handle, &storage));
  if (const void* bytes = API(TB_StorageData)(storage)) {
    state.append(static_cast<const char*>(bytes), API(TB_StorageSize)(storage));
  }
  ok(API(TB_Release)(storage));
  return state;
}

}  // namespace test
