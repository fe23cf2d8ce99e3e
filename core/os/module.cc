#include "core/os/module.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <span>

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

struct Module {
  uintptr_t code = 0;
  uintptr_t base = 0;
  // Null if the code is in no module.
  const char* name = nullptr;
  bool is_permanent = false;
};

bool forbids_unloading(const dl_phdr_info& info) {
  for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(info.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_FLAGS_1) return (entry->d_un.d_val & DF_1_NODELETE) != 0;
    }
  }
  return false;
}

// dladdr would also search the module's symbols, which takes a millisecond in a large runtime.
int match_module(dl_phdr_info* info, size_t /*size*/, void* arg) {
  Module& module = *static_cast<Module*>(arg);
  for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    if (segment.p_type == PT_LOAD &&
        module.code - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz) {
      module.base = info->dlpi_addr;
      module.name = info->dlpi_name;
      module.is_permanent = module.name[0] == '\0' || forbids_unloading(*info);
      return 1;
    }
  }
  return 0;
}

[[noreturn]] void fail_hold(const char* name) {
  fail(TB_CODE_FAILED_PRECONDITION, "cannot keep ", quote(name),
       " loaded: it is in another link namespace, or is being unloaded");
}

ModuleHold find_and_hold(void* code, bool must_hold) {
  // Callbacks that were last found in the main program, or in a module that is never unloaded.
  static constinit std::array<std::atomic<void*>, 8> permanent{};
  std::atomic<void*>& known = permanent[reinterpret_cast<uintptr_t>(code) / 16 % permanent.size()];
  if (!code || known.load(std::memory_order_relaxed) == code) return nullptr;

  Module module{reinterpret_cast<uintptr_t>(code)};
  if (dl_iterate_phdr(match_module, &module) == 0) {
    // That walk sees only the library's own link namespace.
    Dl_info info{};
    link_map* owner = nullptr;
    if (must_hold && dladdr1(code, &info, reinterpret_cast<void**>(&owner), RTLD_DL_LINKMAP) != 0 &&
        owner->l_name[0] != '\0') {
      fail_hold(owner->l_name);
    }
    return nullptr;
  }
  if (module.is_permanent) {
    known.store(code, std::memory_order_relaxed);
    return nullptr;
  }

  watch_for_exit();
  errno = 0;
  // The loader matches the name against what it has loaded, so the file may be gone by now.
  ModuleHold hold(dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD));
  if (!hold && errno == ENOMEM) throw std::bad_alloc();
  link_map* held = nullptr;
  if (hold && dlinfo(hold.get(), RTLD_DI_LINKMAP, static_cast<void*>(&held)) == 0 &&
      held->l_addr == module.base) {
    return hold;
  }
  if (must_hold) fail_hold(module.name);
  return nullptr;
}

}  // namespace

void CloseModule::operator()(void* module) const noexcept {
  if (!process_is_exiting) dlclose(module);
}

ModuleHold hold_module_at(void* code) { return find_and_hold(code, true); }

ModuleHold try_to_hold_module_at(void* code) { return find_and_hold(code, false); }

}  // namespace tb::os
