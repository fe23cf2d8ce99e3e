#include "core/port/thread.h"

#include <windows.h>

#include <atomic>

namespace tb::port {
namespace {

constinit std::atomic<void (*)(void*)> end_callback{nullptr};

void NTAPI on_thread_event(void* /*module*/, DWORD reason, void* /*reserved*/) {
  if (auto* callback = end_callback.load(); callback && reason == DLL_THREAD_DETACH) {
    callback(nullptr);
  }
}

// The loader calls what is listed in these sections, in a program as in a DLL. A callback of
// FlsAlloc's would follow fibers, and not threads.
[[gnu::section(".CRT$XLT"), gnu::used]] const PIMAGE_TLS_CALLBACK kThreadEvents = on_thread_event;

}  // namespace

void Mutex::lock() noexcept { AcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_)); }
void Mutex::unlock() noexcept { ReleaseSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_)); }

int64_t thread_id() noexcept { return GetCurrentThreadId(); }

void yield_thread() noexcept { SwitchToThread(); }

bool call_at_thread_end(void (*callback)(void*)) noexcept {
  end_callback = callback;
  return true;
}

void add_fork_hooks(ForkHooks /*hooks*/) noexcept {}

}  // namespace tb::port
