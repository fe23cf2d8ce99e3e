// Keeping the shared library that holds a callback loaded.
#pragma once

#include <memory>

namespace tb::os {

struct CloseModule {
  void operator()(void* module) const noexcept;
};

using ModuleHold = std::unique_ptr<void, CloseModule>;

// Holds nothing if `code` is null, in a module that is never unloaded, or in no module, as a JIT's
// thunks are. Throws if its module cannot be held.
ModuleHold hold_module_at(void* code);
// The same, but such a module is passed over.
ModuleHold try_to_hold_module_at(void* code);

template <class Result, class... Arguments>
ModuleHold hold_module(Result (*callback)(Arguments...)) {
  return hold_module_at(reinterpret_cast<void*>(callback));
}

}  // namespace tb::os
