#include "core/base/thread.h"

#include <algorithm>

#include "core/base/lock.h"

namespace tb {
namespace {

// The first states need no allocation, so a thread can release even when memory has run out.
constinit std::array<Thread, 64> first_states;
size_t first_states_used = 0;

std::atomic<Thread*> all_states{nullptr};
Thread* idle_states = nullptr;

}  // namespace

Thread* Thread::take_idle() noexcept {
  const Locked locked(Lock::kThreads);
  if (Thread* thread = idle_states) {
    idle_states = thread->next_idle_;
    return thread;
  }
  Thread* thread = first_states_used < first_states.size() ? &first_states[first_states_used++]
                                                           : new (std::nothrow) Thread;
  if (!thread) return nullptr;
  thread->next_ = all_states.load(std::memory_order_relaxed);
  all_states.store(thread, std::memory_order_release);
  return thread;
}

Thread* Thread::attach() noexcept {
  // `new` throws inside when memory is short.
  Thread* thread = port::can_throw() ? take_idle() : nullptr;
  if (!thread || port::set_thread_value(thread, detach)) return thread;
  detach(thread);
  return nullptr;
}

// Work that is still deferred, because a callback ended the thread, runs on the next owner.
void Thread::detach(void* state) noexcept {
  auto* thread = static_cast<Thread*>(state);
  thread->callback_depth_ = 0;
  thread->interrupt_ = {};
  thread->share_allocated_bytes();
  const Locked locked(Lock::kThreads);
  thread->next_idle_ = idle_states;
  idle_states = thread;
}

// A thread whose end went unseen leaves its state to the next one at its address. That is harmless,
// but for this check, whose argument is gone.
InterruptCheck& Thread::interrupt() noexcept {
  const int64_t self = port::thread_id();
  if (std::exchange(interrupt_owner_, self) != self) interrupt_ = {};
  return interrupt_;
}

void Thread::keep_interrupt_check_in_fork() {
  const auto drop_inherited_check = [] {
    if (void* state = port::thread_value()) static_cast<Thread*>(state)->interrupt();
  };
  const auto take_new_id = [] {
    if (void* state = port::thread_value()) {
      static_cast<Thread*>(state)->interrupt_owner_ = port::thread_id();
    }
  };
  port::add_fork_hooks({.before = drop_inherited_check, .in_child = take_new_id});
}

void Thread::share_allocated_bytes() noexcept {
  auto& unshared = counts_[static_cast<size_t>(Counter::kAllocatedBytes)];
  shared_allocated_bytes_.fetch_add(unshared.exchange(0, std::memory_order_relaxed),
                                    std::memory_order_relaxed);
}

int64_t Thread::total(Counter counter) noexcept {
  uint64_t sum = counter == Counter::kAllocatedBytes ? shared_allocated_bytes_.load() : 0;
  for (const Thread* thread = all_states.load(); thread; thread = thread->next_) {
    sum += thread->counts_[static_cast<size_t>(counter)].load(std::memory_order_relaxed);
  }
  return std::max<int64_t>(static_cast<int64_t>(sum), 0);
}

int64_t Thread::peak_allocated_bytes() noexcept {
  int64_t peak = total(Counter::kAllocatedBytes);
  for (const Thread* thread = all_states.load(); thread; thread = thread->next_) {
    peak = std::max(peak, thread->peak_.load(std::memory_order_relaxed));
  }
  return peak;
}

}  // namespace tb
