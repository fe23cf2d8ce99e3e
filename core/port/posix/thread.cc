#include "core/port/thread.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <ctime>

namespace tb::port {
namespace {

constexpr int64_t kNoKey = -1;
// Only its destructor is used. Link namespaces overwrite each other's values of a key.
constinit std::atomic<int64_t> end_key{kNoKey};

}  // namespace

int64_t thread_id() noexcept {
#ifdef __APPLE__
  uint64_t id = 0;
  pthread_threadid_np(nullptr, &id);
  return static_cast<int64_t>(id);
#else
  // The id of a thread's clock is made from the kernel's id for it, and takes no system call.
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
#endif
}

void yield_thread() noexcept { sched_yield(); }

bool call_at_thread_end(void (*callback)(void*)) noexcept {
  if (int64_t known = end_key.load(); known == kNoKey) {
    pthread_key_t key{};
    if (pthread_key_create(&key, callback) != 0) return false;
    if (!end_key.compare_exchange_strong(known, key)) pthread_key_delete(key);
  }
  return pthread_setspecific(static_cast<pthread_key_t>(end_key.load()), &end_key) == 0;
}

void add_fork_hooks(ForkHooks hooks) noexcept {
  pthread_atfork(hooks.before, hooks.in_parent, hooks.in_child);
}

}  // namespace tb::port
