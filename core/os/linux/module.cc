#include "core/os/module.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <cerrno>
#include <new>
#include <span>

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/os/posix/exiting.h"

namespace tb::os {

#ifndef __GLIBC__
// musl never unloads a module.
void ReleaseModule::operator()(HeldModule* /*module*/) const noexcept {}

ModuleHold find_and_hold_module(uintptr_t code, bool /*must_hold*/) {
  permanent_slot(code).store(code, std::memory_order_relaxed);
  return nullptr;
}
#else
// One dlopen, shared by the callbacks in one segment of a module.
struct HeldModule {
  uintptr_t code_begin = 0, code_size = 0;
  void* handle = nullptr;
  int64_t holders = 1;
  HeldModule* next = nullptr;
};

namespace {

constinit HeldModule* held_modules = nullptr;  // under Lock::kModules

struct Search {
  uintptr_t code;
  // The modules up to the loader itself came with the program, and stay as long as it does.
  uintptr_t loader = getauxval(AT_BASE);
  bool is_past_loader = loader == 0;

  const char* name = nullptr;  // null if the code is in no module
  uintptr_t base = 0;
  bool is_permanent = false;
  HeldModule segment = {};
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
  Search& search = *static_cast<Search*>(arg);
  for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    const uintptr_t begin = info->dlpi_addr + segment.p_vaddr;
    if (segment.p_type != PT_LOAD || search.code - begin >= segment.p_memsz) continue;
    search.name = info->dlpi_name;
    search.base = info->dlpi_addr;
    search.is_permanent =
        !search.is_past_loader || search.name[0] == '\0' || forbids_unloading(*info);
    search.segment = {begin, segment.p_memsz};
    return 1;
  }
  search.is_past_loader |= info->dlpi_addr == search.loader;
  return 0;
}

ModuleHold cannot_hold(const char* name, bool must_hold) {
  if (!must_hold) return nullptr;
  fail(TB_CODE_FAILED_PRECONDITION, "cannot keep ", quote(name),
       " loaded: it is in another link namespace, or is being unloaded");
}

ModuleHold open_module(const Search& found, bool must_hold) {
  auto module = std::make_unique<HeldModule>(found.segment);
  watch_for_exit();
  errno = 0;
  // The loader matches the name against what it has loaded, so the file may be gone by now.
  module->handle = dlopen(found.name, RTLD_LAZY | RTLD_NOLOAD);
  if (!module->handle && errno == ENOMEM) throw std::bad_alloc();
  if (!module->handle) return cannot_hold(found.name, must_hold);
  link_map* opened = nullptr;
  if (dlinfo(module->handle, RTLD_DI_LINKMAP, static_cast<void*>(&opened)) != 0 ||
      opened->l_addr != found.base) {
    dlclose(module->handle);
    return cannot_hold(found.name, must_hold);
  }
  const Locked locked(Lock::kModules);
  module->next = held_modules;
  return ModuleHold(held_modules = module.release());
}

}  // namespace

void ReleaseModule::operator()(HeldModule* module) const noexcept {
  {
    const Locked locked(Lock::kModules);
    if (--module->holders > 0) return;
    HeldModule** link = &held_modules;
    while (*link != module) link = &(*link)->next;
    *link = module->next;
  }
  void* const handle = std::unique_ptr<HeldModule>(module)->handle;
  // In `exit`, glibc changes each module's count without its lock, and so can lose another thread's
  // dlopen. The matching dlclose would then unload a module that the host still holds.
  if (!is_exiting()) dlclose(handle);
}

ModuleHold find_and_hold_module(uintptr_t code, bool must_hold) {
  Search search{code};
  {
    // This also keeps a fork from leaving its child with the walk's own lock taken.
    const Locked locked(Lock::kModules);
    for (HeldModule* module = held_modules; module; module = module->next) {
      if (code - module->code_begin >= module->code_size) continue;
      ++module->holders;
      return ModuleHold(module);
    }
    dl_iterate_phdr(match_module, &search);
  }
  if (search.name && !search.is_permanent) return open_module(search, must_hold);

  // The walk sees only the library's own link namespace.
  Dl_info info{};
  link_map* owner = nullptr;
  if (!search.name &&
      dladdr1(reinterpret_cast<void*>(code), &info, reinterpret_cast<void**>(&owner),
              RTLD_DL_LINKMAP) != 0 &&
      owner->l_name[0] != '\0') {
    return cannot_hold(owner->l_name, must_hold);
  }
  permanent_slot(code).store(code, std::memory_order_relaxed);
  return nullptr;
}
#endif

}  // namespace tb::os
