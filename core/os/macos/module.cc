#include "core/os/module.h"

#include <dlfcn.h>

#include "core/os/posix/exiting.h"

namespace tb::os {

// A HeldModule is what dlopen gave.
void ReleaseModule::operator()(HeldModule* module) const noexcept {
  if (!is_exiting()) dlclose(module);
}

ModuleHold find_and_hold_module(uintptr_t code, bool /*must_hold*/) {
  watch_for_exit();
  Dl_info info{};
  void* module = dladdr(reinterpret_cast<void*>(code), &info) != 0
                     ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                     : nullptr;
  if (!module) permanent_slot(code).store(code, std::memory_order_relaxed);
  return ModuleHold(static_cast<HeldModule*>(module));
}

}  // namespace tb::os
