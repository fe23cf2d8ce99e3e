// Knowing that the process is exiting.
#pragma once

namespace tb::os {

// Not done at load: a handler from before `main` would run too late, after the loader's own.
void watch_for_exit();
// Needs watch_for_exit() to see another thread's `exit`.
bool is_exiting();

}  // namespace tb::os
