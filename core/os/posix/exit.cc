#include "core/os/exit.h"

#include <dlfcn.h>
#include <unwind.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#include "core/os/posix/exiting.h"

namespace tb::os {
namespace {

std::atomic<bool> handler_has_run;

// A module's static destructor can run before that handler, and has to return into the module.
bool is_inside_exit() {
  const auto look = [](_Unwind_Context* frame, void* found) {
    if (_Unwind_GetRegionStart(frame) != reinterpret_cast<uintptr_t>(&std::exit)) {
      return _URC_NO_REASON;
    }
    *static_cast<bool*>(found) = true;
    return _URC_END_OF_STACK;
  };
  bool found = false;
  _Unwind_Backtrace(look, &found);
  return found;
}

}  // namespace

void watch_for_exit() {
  static std::atomic<bool> is_watching;
  if (!is_watching && std::atexit([] { handler_has_run = true; }) == 0) is_watching = true;
}

bool is_exiting() { return handler_has_run || is_inside_exit(); }

// The newest handler runs first, so this one comes before every static destructor that is due.
void prepare_for_exit() {
  if (std::atexit([] { runtimes_may_have_ended = true; }) != 0) throw std::bad_alloc();
}

bool can_still_call(void* code) {
  Dl_info info{};
  return dladdr(code, &info) != 0;
}

}  // namespace tb::os
