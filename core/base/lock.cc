#include "core/base/lock.h"

#include <array>

#include "core/port/compiler.h"
#include "core/port/thread.h"

namespace tb {
namespace {

constinit std::array<port::Mutex, static_cast<size_t>(Lock::kCount)> mutexes;
uint32_t forks = 0;

void lock_all() {
  for (port::Mutex& mutex : mutexes) mutex.lock();
}

void unlock_all() {
  for (port::Mutex& mutex : mutexes) mutex.unlock();
}

TB_AT_LOAD void guard_forks() {
  const auto count_and_unlock = [] {
    ++forks;
    unlock_all();
  };
  port::add_fork_hooks({lock_all, unlock_all, count_and_unlock});
}

}  // namespace

Locked::Locked(Lock lock) : lock_(lock) { mutexes[static_cast<size_t>(lock_)].lock(); }

Locked::~Locked() { mutexes[static_cast<size_t>(lock_)].unlock(); }

uint32_t fork_depth() { return forks; }

}  // namespace tb
