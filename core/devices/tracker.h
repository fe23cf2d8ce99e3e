// What is known about a root that has met a fence or a delegate: who is using it, and which side
// has its newest bytes. Lock::kReadiness guards it, except where a comment says otherwise.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "core/base/lock.h"
#include "core/devices/turn_index.h"
#include "core/os/event.h"

namespace tb {

class Tracker final : public RootWatcher, Deferred {
 public:
  // What keeps a use from starting.
  enum class Obstacle : uint8_t {
    kNone,
    kBusy,          // somebody else's work: wait for a change
    kNoHostMemory,  // start a transfer that only allocates
    kOutOfDate,     // start a transfer
    kCopyFailed,    // the last transfer failed, and nobody has been told
    kWriteFailed,
  };

  // These three need no lock.
  static Tracker* find(const Storage& storage) {
    return static_cast<Tracker*>(storage.watcher().load());
  }
  static Tracker& of(const Storage& storage);
  // While this is false, a pointer that was cached when its handle was made is right.
  static bool any_needs_asking() { return roots_to_ask_.load(std::memory_order_acquire) != 0; }

  const Storage& root() const { return root_; }
  os::ChangeCounter& changes() { return changes_; }

  // The binding never changes once it is made, so these two need no lock either.
  const Delegate* delegate() const { return delegate_.load(); }
  int64_t buffer_handle() const {
    return delegate() ? buffer_handle_ : int64_t{TB_NO_BUFFER_HANDLE};
  }
  // No side for `newer` means that neither has bytes worth copying.
  void bind(const Delegate& delegate, int64_t buffer_handle, std::optional<Side> newer) noexcept;

  bool is_stale() const { return newer_ == Side::kDevice; }
  const Fence& failed_write() const { return *failed_write_; }
  // Null if somebody has taken it.
  Ref<Fence> take_failed_copy() { return std::move(failed_copy_); }

  // `own` is the turn that the use is part of, or null.
  Obstacle obstacle(const Turn* own, Use use) const;
  // Whether a pointer getter may answer.
  bool host_is_ready(const Turn* own, bool writes) const;

  // Only a fence's turn can fail to join, as when it would nest too deep.
  void enqueue(Turn& turn, Turn* parent);
  void end_turn(Turn& turn) noexcept;

  void note_write(Turn* own, Use use) noexcept;
  // A write that somebody else saw, and vouches for.
  void accept_write(Turn* own, Side side) noexcept;

  // In a fork's child, nobody is left to end the calls and the transfer that were under way.
  void forget_other_threads() noexcept;

  // The copy that is under way, if any.
  Transfer* transfer() const { return transfer_; }
  void begin_transfer(Transfer& transfer) noexcept;
  // `failure` is the fence, if any, with which it failed after its callback had returned.
  void end_transfer(const Transfer& transfer, bool has_copied, const Fence* failure) noexcept;

 private:
  explicit Tracker(const Storage& root) : root_(root) {}

  bool must_wait_for_turns(const Turn* own, Use use) const;
  bool has_call_that_conflicts(bool is_write) const;
  template <class Test>
  Turn* find_early_fence(Test test) const;
  void dequeue(Turn& turn) noexcept;
  void retire_writes() noexcept;
  void retire_write(Turn& turn) noexcept;
  void note_pointer_write(Turn* own) noexcept;
  void publish() noexcept;

  void root_is_gone(Thread& thread) noexcept override;
  void run(Thread& thread) override;

  alignas(64) static inline std::atomic<int64_t> roots_to_ask_{0};

  const Storage& root_;
  // The queue, which holds a reference to each turn. There are no more calls than threads.
  TurnIndex fences_;
  TurnIndex fence_writes_;
  Turn* calls_ = nullptr;
  uint64_t last_ticket_ = 0;
  // The deepest that a fence has nested. Only so many other fences can be ahead of a turn that
  // need not wait.
  int32_t deepest_ = 0;
  int64_t whole_root_writes_ = 0;  // among the fences
  uint32_t fork_depth_ = fork_depth();
  Ref<Fence> failed_write_;

  std::atomic<const Delegate*> delegate_{nullptr};  // a reference
  int64_t buffer_handle_ = TB_NO_BUFFER_HANDLE;
  std::optional<Side> newer_;
  Transfer* transfer_ = nullptr;
  bool written_during_transfer_ = false;
  Ref<Fence> failed_copy_;

  bool needs_asking_ = false;
  os::ChangeCounter changes_;
};

}  // namespace tb
