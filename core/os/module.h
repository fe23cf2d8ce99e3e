// Keeping the shared library that holds a callback loaded.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace tb::os {

struct HeldModule;

struct ReleaseModule {
  void operator()(HeldModule* module) const noexcept;
};

using ModuleHold = std::unique_ptr<HeldModule, ReleaseModule>;

// The last callbacks that were found in a module that is never unloaded, or in none, as a JIT's
// thunks are.
inline constinit std::array<std::atomic<uintptr_t>, 64> permanent_callbacks{};

inline std::atomic<uintptr_t>& permanent_slot(uintptr_t code) {
  return permanent_callbacks[code / 16 % permanent_callbacks.size()];
}

ModuleHold find_and_hold_module(uintptr_t code, bool must_hold);

// Holds nothing if the callback is null or permanent. Nor if its module cannot be held, which is an
// error if it `must_hold`.
template <class Result, class... Arguments>
ModuleHold hold_module(Result (*callback)(Arguments...), bool must_hold = false) {
  const auto code = reinterpret_cast<uintptr_t>(callback);
  if (code == 0 || permanent_slot(code).load(std::memory_order_relaxed) == code) [[likely]]
    return nullptr;
  return find_and_hold_module(code, must_hold);
}

}  // namespace tb::os
