#include "library.h"

#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>

namespace tensorbuf::python {
namespace {

constexpr const char* kSoname = "libtensorbuf.so.1";

std::filesystem::path ModuleThatHolds(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0) throw std::runtime_error("dladdr failed");
  return std::filesystem::absolute(info.dli_fname);
}

void* OpenLoadedCopy() {
  void* library = dlopen(kSoname, RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  auto version = reinterpret_cast<decltype(&TB_Version)>(dlsym(library, "TB_Version"));
  if (version != nullptr && version() >= TB_VERSION) return library;
  dlclose(library);
  return nullptr;
}

// Whatever asks for the soname later, a plugin or a JVM, gets this copy.
void* OpenOwnCopy() {
  void* library = dlopen((ModuleThatHolds(&tb).parent_path() / "lib" / kSoname).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

template <typename Function>
void Resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw std::runtime_error(dlerror());
}

}  // namespace

Library tb;

std::string LoadLibrary() {
  void* library = OpenLoadedCopy();
  if (library == nullptr) library = OpenOwnCopy();
#define TENSORBUF_RESOLVE(name) Resolve(library, "TB_" #name, tb.name);
  TENSORBUF_FUNCTIONS(TENSORBUF_RESOLVE)
#undef TENSORBUF_RESOLVE
  return ModuleThatHolds(reinterpret_cast<const void*>(tb.Version));
}

}  // namespace tensorbuf::python
