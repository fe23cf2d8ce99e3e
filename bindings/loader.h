// Choosing and loading the library, for the Python extension and the Node addon.
#pragma once

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <filesystem>
#include <stdexcept>
#include <string>

#include "function_table.h"

namespace tensorbuf::loader {

#ifdef _WIN32
inline constexpr const char* kName = "tensorbuf.dll";

inline void* find_loaded() { return GetModuleHandleA(kName); }

// std::filesystem::absolute would spoil a path that starts with two backslashes, as Node's do.
inline void* open_file(const std::filesystem::path& path) {
  std::wstring full(32768, L'\0');
  full.resize(GetFullPathNameW(path.c_str(), full.size(), full.data(), nullptr));
  if (void* library = LoadLibraryW(full.c_str())) return library;
  const DWORD error = GetLastError();
  throw std::runtime_error("cannot load " + path.string() + ": error " + std::to_string(error));
}

inline void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

// It also keeps the module loaded, since native code may call its callbacks at any time.
inline std::filesystem::path module_that_holds(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     static_cast<const wchar_t*>(address), &module);
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(module, path.data(), path.size()));
  return path;
}
#else
inline constexpr const char* kName = "libtensorbuf.so.1";

inline void* find_loaded() { return dlopen(kName, RTLD_NOW | RTLD_NOLOAD); }

inline void* open_file(const std::filesystem::path& path) {
  if (void* library = dlopen(path.c_str(), RTLD_NOW)) return library;
  throw std::runtime_error(dlerror());
}

inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

inline std::filesystem::path module_that_holds(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0) throw std::runtime_error("dladdr failed");
  return std::filesystem::absolute(info.dli_fname);
}
#endif

// The process's own copy if it is new enough, so that handles pass to its plugins and other
// languages. Otherwise the one in `folder`, which is then what they get when they ask by name.
inline void* open_library(const std::filesystem::path& folder) {
  if (void* loaded = find_loaded()) {
    const auto version = reinterpret_cast<decltype(&TB_Version)>(find_symbol(loaded, "TB_Version"));
    if (version != nullptr && version() >= TB_VERSION) return loaded;
  }
  return open_file(folder / kName);
}

template <class Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(find_symbol(library, name));
  if (function == nullptr) throw std::runtime_error(std::string(kName) + " has no " + name);
}

// The functions of the copy that open_library() chooses.
inline Library load(const std::filesystem::path& folder) {
  void* library = open_library(folder);
  Library table{};
#define TENSORBUF_RESOLVE(name) resolve(library, "TB_" #name, table.name);
  TENSORBUF_FUNCTIONS(TENSORBUF_RESOLVE)
#undef TENSORBUF_RESOLVE
  return table;
}

}  // namespace tensorbuf::loader
