// The state that each thread keeps to itself, so that threads on their own objects share nothing.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <utility>

#include "core/base/block_cache.h"
#include "core/port/thread_value.h"
#include "core/port/unwind.h"

namespace tb {

class Thread;
class Transfer;

// Work that calls the user's code. Destructors only queue it, and it runs as the call into the
// library ends. So no lock is held, a chain of deallocators is a loop instead of a recursion, and
// there is no noexcept frame to abort on if the callback ends its thread, as Python's may.
class Deferred {
 public:
  // Frees this object too.
  virtual void run(Thread& thread) = 0;

 protected:
  ~Deferred() = default;

 private:
  friend class Thread;
  Deferred* next_ = nullptr;
};

// The user's answer to whether a long call should go on. See core/os/interrupt.h.
struct InterruptCheck {
  int32_t (*callback)(void* arg) = nullptr;
  void* arg = nullptr;
  int64_t due_ns = 0;  // on the monotonic clock; 0 until a call has had reason to ask
};

enum class Counter {
  kHandles,
  kStorages,
  kAllocatedBytes,
  kWrappedBytes,
  kMappedBytes,
  kUncountedBytes,  // of roots that have none, or whose bytes another root counts
  kCount
};

// Never freed: when its thread ends, a later thread takes it over, caches and counts included.
class alignas(64) Thread {
 public:
  // Null if memory is short.
  static Thread* try_current() noexcept {
    void* known = port::thread_value();
    return known ? static_cast<Thread*>(known) : attach();
  }

  static Thread& current() {
    Thread* thread = try_current();
    if (!thread) throw std::bad_alloc();
    return *thread;
  }

  static int64_t total(Counter counter) noexcept;
  static int64_t peak_allocated_bytes() noexcept;
  // One load, which leaves out up to 64 KiB for each thread.
  static int64_t rough_allocated_bytes() noexcept {
    return shared_allocated_bytes_.load(std::memory_order_relaxed);
  }

  void count(Counter counter, int64_t change) noexcept {
    std::atomic<int64_t>& cell = counts_[static_cast<size_t>(counter)];
    int64_t value = 0;
    // Wraps around, because callers can wrap any number of huge ranges.
    __builtin_add_overflow(cell.load(std::memory_order_relaxed), change, &value);
    cell.store(value, std::memory_order_relaxed);
    if (counter == Counter::kAllocatedBytes) track_peak(value);
  }

  void defer(Deferred* work) noexcept {
    work->next_ = deferred_;
    deferred_ = work;
  }

  void run_deferred() {
    if (!deferred_ || callback_depth_ >= kMaxCallbackDepth) return;
    do {
      Deferred* work = std::exchange(deferred_, nullptr);
      const InCallback in_callback(*this, work->next_);
      port::catch_all([&] { work->run(*this); }, [] {});  // a deallocator has nobody to report to
    } while (deferred_);
  }

  InterruptCheck& interrupt() noexcept;

  BlockCache blocks;
  FreeList spare_slots;
  // The delegate's copy that this thread is waiting for. Lock::kReadiness guards it.
  const Transfer* awaited = nullptr;

 private:
  // Up to here, a release inside a callback runs its own callbacks before it returns. Deeper ones
  // are left to the loop further up the stack.
  static constexpr int kMaxCallbackDepth = 8;
  static constexpr int64_t kMaxUnsharedBytes = int64_t{64} * 1024;

  // The `rest` of the work waits out of sight, or a call from this callback would run unrelated
  // ones in it. It is put back also if the callback ends the thread.
  class InCallback {
   public:
    InCallback(Thread& thread, Deferred* rest) : thread_(thread), rest_(rest) {
      ++thread_.callback_depth_;
    }
    InCallback(const InCallback&) = delete;
    InCallback& operator=(const InCallback&) = delete;
    ~InCallback() {
      --thread_.callback_depth_;
      if (rest_) thread_.defer_last(rest_);
    }

   private:
    Thread& thread_;
    Deferred* rest_;
  };

  [[gnu::cold]] static Thread* attach() noexcept;
  static Thread* take_idle() noexcept;
  static void detach(void* state) noexcept;
  TB_AT_LOAD static void keep_interrupt_check_in_fork();
  [[gnu::cold]] void share_allocated_bytes() noexcept;

  void defer_last(Deferred* list) noexcept {
    Deferred** end = &deferred_;
    while (*end) end = &(*end)->next_;
    *end = list;
  }

  // The peak is judged from the shared total and this thread's part, missing only others' parts.
  void track_peak(int64_t unshared) noexcept {
    const int64_t seen = shared_allocated_bytes_.load(std::memory_order_relaxed) + unshared;
    if (seen > peak_.load(std::memory_order_relaxed)) peak_.store(seen, std::memory_order_relaxed);
    if (unshared > kMaxUnsharedBytes || unshared < -kMaxUnsharedBytes) share_allocated_bytes();
  }

  alignas(64) static inline std::atomic<int64_t> shared_allocated_bytes_{0};

  // Written by the owner alone; atomic so that any thread may sum them.
  std::array<std::atomic<int64_t>, static_cast<size_t>(Counter::kCount)> counts_{};
  std::atomic<int64_t> peak_{0};
  Deferred* deferred_ = nullptr;
  int callback_depth_ = 0;
  InterruptCheck interrupt_;
  int64_t interrupt_owner_ = 0;  // a port::thread_id()
  Thread* next_ = nullptr;
  Thread* next_idle_ = nullptr;
};

}  // namespace tb
