// What the loader knows: which module has some code, and whether the process is ending.
#include "core/os/module.h"

#include <windows.h>

#include "core/os/exit.h"
#include "core/os/resident.h"

extern "C" __declspec(dllimport) BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace tb::os {
namespace {

HMODULE module_at(const void* address, DWORD flags) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
                     static_cast<const wchar_t*>(address), &module);
  return module;
}

}  // namespace

// A HeldModule is the module's own handle, which the loader counts.
void ReleaseModule::operator()(HeldModule* module) const noexcept {
  if (!RtlDllShutdownInProgress()) FreeLibrary(reinterpret_cast<HMODULE>(module));
}

ModuleHold find_and_hold_module(uintptr_t code, bool /*must_hold*/) {
  HMODULE module = module_at(reinterpret_cast<void*>(code), 0);
  if (module && module != GetModuleHandleW(nullptr)) {
    return ModuleHold(reinterpret_cast<HeldModule*>(module));
  }
  permanent_slot(code).store(code, std::memory_order_relaxed);
  return nullptr;
}

bool make_resident() noexcept { return module_at(&is_resident, GET_MODULE_HANDLE_EX_FLAG_PIN); }

// A DLL's atexit handlers run after its plugins' destructors, so each call asks the loader instead.
void prepare_for_exit() { runtimes_may_have_ended = true; }

bool can_still_call(void* code) {
  return !RtlDllShutdownInProgress() ||
         module_at(code, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
}

}  // namespace tb::os
