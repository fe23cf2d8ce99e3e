#include "core/os/module.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "core/base/error.h"

namespace tb::os {
namespace {

// In `exit`, glibc changes each module's count without its lock, and so can lose another thread's
// dlopen. The matching dlclose would then unload a module that the host still holds.
std::atomic<bool> process_is_exiting;

// Not done at load: a handler from before `main` would run too late, after the loader's own.
void watch_for_exit() {
  static std::atomic<bool> is_watching;
  if (!is_watching && std::atexit([] { process_is_exiting = true; }) == 0) is_watching = true;
}

}  // namespace

void CloseModule::operator()(void* module) const noexcept {
  if (!process_is_exiting) dlclose(module);
}

ModuleHold hold_module_at(void* code) {
  Dl_info info{};
  link_map* owner = nullptr;
  if (!code || dladdr1(code, &info, reinterpret_cast<void**>(&owner), RTLD_DL_LINKMAP) == 0 ||
      owner->l_name[0] == '\0') {
    return nullptr;
  }
  watch_for_exit();
  errno = 0;
  // The loader matches the name against what it has loaded, so the file may be gone by now.
  ModuleHold hold(dlopen(owner->l_name, RTLD_LAZY | RTLD_NOLOAD));
  if (!hold && errno == ENOMEM) throw std::bad_alloc();
  link_map* held = nullptr;
  if (!hold || dlinfo(hold.get(), RTLD_DI_LINKMAP, static_cast<void*>(&held)) != 0 ||
      held != owner) {
    fail(TB_CODE_FAILED_PRECONDITION, "cannot keep ", quote(owner->l_name),
         " loaded: it is in another link namespace, or is being unloaded");
  }
  return hold;
}

}  // namespace tb::os
