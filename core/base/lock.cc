#include "core/base/lock.h"

#include <pthread.h>

#include <array>
#include <mutex>

namespace tb {
namespace {

constinit std::array<std::mutex, static_cast<size_t>(Lock::kCount)> mutexes;
uint32_t forks = 0;

void lock_all() {
  for (std::mutex& mutex : mutexes) mutex.lock();
}

void unlock_all() {
  for (std::mutex& mutex : mutexes) mutex.unlock();
}

[[gnu::constructor(101)]] void guard_forks() {
  pthread_atfork(lock_all, unlock_all, [] {
    ++forks;
    unlock_all();
  });
}

}  // namespace

Locked::Locked(Lock lock) : lock_(lock) { mutexes[static_cast<size_t>(lock_)].lock(); }

Locked::~Locked() { mutexes[static_cast<size_t>(lock_)].unlock(); }

uint32_t fork_depth() { return forks; }

}  // namespace tb
