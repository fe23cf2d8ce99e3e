// What is known about a root that has met a fence or a delegate: who is using it (its TurnQueue),
// and what its bytes are worth. Lock::kReadiness guards it, except where a comment says otherwise.
//
// The invariants:
// - `newest_` is kBoth without a delegate. A write makes its own side the newest, and only a
//   transfer that no write overtook makes them both so again.
// - There is at most one transfer. Nobody starts to write, or to use its target, until it ends.
// - After a failed write the bytes are spoiled, until a write replaces them or is vouched for.
// - A failed transfer is reported once, and is forgotten at the next write.
// - Every change that a waiter or a pointer getter depends on is followed by publish().
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "core/base/lock.h"
#include "core/devices/turn_queue.h"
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
  static const int64_t* address_of_roots_to_ask() {
    static_assert(sizeof roots_to_ask_ == sizeof(int64_t));
    return reinterpret_cast<const int64_t*>(&roots_to_ask_);
  }

  const Storage& root() const { return root_; }
  os::ChangeCounter& changes() { return changes_; }

  // The binding never changes once it is made, so these two need no lock either.
  const Delegate* delegate() const { return delegate_.load(); }
  int64_t buffer_handle() const {
    return delegate() ? buffer_handle_ : int64_t{TB_NO_BUFFER_HANDLE};
  }
  // No side for `newer` means that neither has bytes worth copying.
  void bind(const Delegate& delegate, int64_t buffer_handle, std::optional<Side> newer) noexcept;

  bool is_stale() const { return newest_ == Newest::kDevice; }
  const Fence& failed_write() const { return *failed_write_; }
  // Null if somebody has taken it.
  Ref<Fence> take_failed_copy() { return std::move(failed_copy_); }

  // `own` is the turn that the use is part of, or null.
  Obstacle obstacle(const Turn* own, Use use) const;
  // Whether a pointer getter may answer.
  bool host_is_ready(const Turn* own, bool writes) const;

  // See TurnQueue::add().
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
  // Which side has the bytes that count.
  enum class Newest : uint8_t { kBoth, kHost, kDevice };

  static Newest only(Side side) { return side == Side::kHost ? Newest::kHost : Newest::kDevice; }

  explicit Tracker(const Storage& root) : root_(root) {}

  bool is_out_of_date(Side side) const { return newest_ != Newest::kBoth && newest_ != only(side); }
  // A root that a delegate made gets its host side on first use.
  bool lacks_host_memory() const { return delegate() && !root_.data(); }

  void retire_writes() noexcept;
  void note_pointer_write(Turn* own) noexcept;
  void publish() noexcept;

  void root_is_gone(Thread& thread) noexcept override;
  void run(Thread& thread) override;

  alignas(64) static inline std::atomic<int64_t> roots_to_ask_{0};

  const Storage& root_;
  TurnQueue turns_;
  uint32_t fork_depth_ = fork_depth();
  Ref<Fence> failed_write_;

  std::atomic<const Delegate*> delegate_{nullptr};  // a reference
  int64_t buffer_handle_ = TB_NO_BUFFER_HANDLE;
  Newest newest_ = Newest::kBoth;
  Transfer* transfer_ = nullptr;
  bool transfer_is_overtaken_ = false;  // by a write, so that what it brings is old
  Ref<Fence> failed_copy_;

  bool needs_asking_ = false;
  os::ChangeCounter changes_;
};

}  // namespace tb
