// Knowing that the process is exiting, and which callbacks are gone by then.
#pragma once

#include <atomic>

namespace tb::os {

// Not done at load: a handler from before `main` would run too late, after the loader's own.
void watch_for_exit();
// Needs watch_for_exit() to see another thread's `exit`.
bool is_exiting();

// See TB_PrepareForExit.
void prepare_for_exit();

inline constinit std::atomic<bool> runtimes_have_ended = false;
bool is_in_a_module(void* code);

// False for null too.
template <class Result, class... Arguments>
bool can_call(Result (*callback)(Arguments...)) {
  return callback && (!runtimes_have_ended.load(std::memory_order_relaxed) ||
                      is_in_a_module(reinterpret_cast<void*>(callback)));
}

}  // namespace tb::os
