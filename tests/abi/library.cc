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

void* symbol(const std::string& name) {
  static void* const library = dlopen(LIBRARY_PATH, RTLD_NOW | RTLD_LOCAL);
  void* address = library ? dlsym(library, name.c_str()) : nullptr;
  if (!address) throw std::runtime_error("cannot find " + name + " in " LIBRARY_PATH);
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

}  // namespace test
