// What the library needs of the system's threads. Each system's folder implements it.
#pragma once

#include <cstdint>
#include <mutex>

namespace tb::port {

// Never 0, and no other live thread has it. A later thread may, and often does.
inline uintptr_t thread_address() noexcept {
#if defined(_WIN32)
  uintptr_t block = 0;
  asm("movq %%gs:0x30, %0" : "=r"(block));  // NtCurrentTeb()
  return block;
#elif defined(__APPLE__)
  uintptr_t block = 0;
  asm("mrs %0, tpidrro_el0" : "=r"(block));
  return block & ~uintptr_t{7};
#else
  return reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
#endif
}

#ifdef _WIN32
// MinGW's std::mutex allocates as it is first locked.
class Mutex {
 public:
  void lock() noexcept;
  void unlock() noexcept;

 private:
  void* state_ = nullptr;
};
#else
using Mutex = std::mutex;
#endif

// Slower, but it tells this thread from an earlier one at its address. A fork's child has a new
// one.
int64_t thread_id() noexcept;

void yield_thread() noexcept;

// Asks for `callback`, which is the same every time, to run on this thread as it ends. False if
// memory is short. It may never run: when asked for by the thread's very last destructors, or from
// a link namespace with another C library than the one that started the thread.
bool call_at_thread_end(void (*callback)(void*)) noexcept;

struct ForkHooks {
  void (*before)() = nullptr;
  void (*in_parent)() = nullptr;
  void (*in_child)() = nullptr;
};

void add_fork_hooks(ForkHooks hooks) noexcept;

}  // namespace tb::port
