// Loads the library, once for the main thread and all workers.
#include "addon.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

namespace tensorbuf::node {

Library tb;

namespace {

constexpr const char* kSoname = "libtensorbuf.so.1";

// The process's own copy comes first, so that handles pass to its plugins and other languages.
void* open_library() {
  if (void* loaded = dlopen(kSoname, RTLD_NOW | RTLD_NOLOAD)) {
    const auto version = reinterpret_cast<decltype(&TB_Version)>(dlsym(loaded, "TB_Version"));
    if (version && version() >= TB_VERSION) return loaded;
  }
  Dl_info addon{};
  dladdr(&tb, &addon);
  const std::string own = addon.dli_fname;
  const char* given = secure_getenv("TENSORBUF_LIB_DIR");
  const std::string folder = given && *given ? given : own.substr(0, own.rfind('/'));
  return dlopen((folder + "/" + kSoname).c_str(), RTLD_NOW);
}

// The reason for a failure, or "".
std::string load() {
  void* library = open_library();
  if (!library) return dlerror();
#define TENSORBUF_RESOLVE(name)                                               \
  tb.name = reinterpret_cast<decltype(tb.name)>(dlsym(library, "TB_" #name)); \
  if (!tb.name) return dlerror();
  TENSORBUF_FUNCTIONS(TENSORBUF_RESOLVE)
#undef TENSORBUF_RESOLVE
  return "";
}

}  // namespace

void define(napi_env env, napi_value object, const char* name, napi_callback function) {
  napi_value made = nullptr;
  napi_create_function(env, name, NAPI_AUTO_LENGTH, function, nullptr, &made);
  napi_set_named_property(env, object, name, made);
}

}  // namespace tensorbuf::node

NAPI_MODULE_INIT() {
  using namespace tensorbuf::node;
  static const std::string failure = load();
  if (!failure.empty()) {
    napi_throw_error(env, nullptr, ("cannot load tensorbuf: " + failure).c_str());
    return nullptr;
  }
  define_calls(env, exports);
  define_memory(env, exports);
  define_watching(env, exports);
  return exports;
}
