// Knowing which callbacks are gone as the process exits: those that are in no module.
#pragma once

#include <atomic>

namespace tb::os {

// See TB_PrepareForExit.
void prepare_for_exit();

// Until this is set, every callback can be called.
inline constinit std::atomic<bool> runtimes_may_have_ended = false;
bool can_still_call(void* code);

// False for null too.
template <class Result, class... Arguments>
bool can_call(Result (*callback)(Arguments...)) {
  return callback && (!runtimes_may_have_ended.load(std::memory_order_relaxed) ||
                      can_still_call(reinterpret_cast<void*>(callback)));
}

}  // namespace tb::os
