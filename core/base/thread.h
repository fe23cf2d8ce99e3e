// The state that each thread keeps to itself, so that threads on their own objects share nothing.
#pragma once

#include <cxxabi.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <utility>

#include "core/base/block_cache.h"

// For functions that catch abi::__forced_unwind. It has no object, which UBSan takes for a fault.
#define TB_CATCHES_THREAD_EXIT __attribute__((no_sanitize("null", "alignment")))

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
  static Thread* try_current() noexcept { return current_ ? current_ : attach(); }

  static Thread& current() {
    Thread* thread = try_current();
    if (!thread) throw std::bad_alloc();
    return *thread;
  }

  static int64_t total(Counter counter) noexcept;
  static int64_t peak_allocated_bytes() noexcept;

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

  TB_CATCHES_THREAD_EXIT void run_deferred() {
    if (!deferred_ || callback_depth_ >= kMaxCallbackDepth) return;
    ++callback_depth_;
    while (Deferred* work = std::exchange(deferred_, nullptr)) {
      // The rest waits out of sight, or a call from this callback would run unrelated ones in it.
      Deferred* const rest = work->next_;
      try {
        work->run(*this);
      } catch (abi::__forced_unwind&) {
        defer_last(rest);
        throw;
      } catch (...) {  // NOLINT(bugprone-empty-catch): a deallocator has nobody to report to
      }
      if (rest) defer_last(rest);
    }
    --callback_depth_;
  }

  BlockCache blocks;
  FreeList spare_slots;
  // The delegate's copy that this thread is waiting for. Lock::kReadiness guards it.
  const Transfer* awaited = nullptr;
  InterruptCheck interrupt;

 private:
  // Up to here, a release inside a callback runs its own callbacks before it returns. Deeper ones
  // are left to the loop further up the stack.
  static constexpr int kMaxCallbackDepth = 8;
  static constexpr int64_t kMaxUnsharedBytes = int64_t{64} * 1024;

  [[gnu::cold]] static Thread* attach() noexcept;
  static Thread* take_idle() noexcept;
  static void detach(void* state) noexcept;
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

  // A dlopened library's thread_local is normally allocated on first use, and the process ends if
  // that fails. Initial-exec has the loader reserve the library's whole block instead, including
  // the 16 bytes that libstdc++ needs to throw. The loader has little room: add nothing large.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Thread* current_ =
      nullptr;
  alignas(64) static inline std::atomic<int64_t> shared_allocated_bytes_{0};

  // Written by the owner alone; atomic so that any thread may sum them.
  std::array<std::atomic<int64_t>, static_cast<size_t>(Counter::kCount)> counts_{};
  std::atomic<int64_t> peak_{0};
  Deferred* deferred_ = nullptr;
  int callback_depth_ = 0;
  Thread* next_ = nullptr;
  Thread* next_idle_ = nullptr;
};

}  // namespace tb
