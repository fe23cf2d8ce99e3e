// What is known about a root that has met a fence or a delegate: who is using it, and which side
// has its newest bytes. Lock::kReadiness guards it, except where a comment says otherwise.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <optional>

#include "core/devices/delegate.h"
#include "core/devices/fence.h"
#include "core/memory/storage.h"
#include "core/os/event.h"

namespace tb {

class Tracker;

// What somebody is about to do with a storage's bytes.
struct Use {
  Side side = Side::kHost;
  bool writes = false;
  // It replaces all of the root, so what is there now does not matter.
  bool replaces_root = false;
};

// A use that takes a while: a fence's work, or a call of the library's own.
class Turn final : public Object, public Fence::Listener {
 public:
  Turn(Tracker& tracker, Use use, bool is_fenced);

  // For a call's turn. A fence's ends with the fence.
  void end(bool has_written) noexcept;

  std::string describe() const override { return "turn"; }

 private:
  friend class Tracker;

  void settle(const Fence& fence) noexcept override;
  void finish(Thread& thread) noexcept override;

  Tracker& tracker_;
  Ref<Storage> root_;       // while a fence's work is pending
  Turn* parent_ = nullptr;  // which a call keeps alive; a fence's turn does not
  Use use_;
  bool is_fenced_;
  bool has_written_ = false;
  uint32_t fork_depth_;
  // Holds the turn's node while that is not in the queue, so that queueing cannot fail.
  std::list<Turn*> home_{this};
  std::list<Turn*>::iterator place_ = home_.begin();
};

class Tracker final : public RootWatcher, Deferred {
 public:
  // What keeps a use from starting.
  enum class Obstacle : uint8_t {
    kNone,
    kBusy,          // somebody else's work: wait for a change
    kNoHostMemory,  // start a transfer that only allocates
    kOutOfDate,     // start a transfer
    kFailed,        // a write's fence failed
  };

  // These three need no lock.
  static Tracker* find(const Storage& storage) {
    return static_cast<Tracker*>(storage.watcher().load());
  }
  static Tracker& of(const Storage& storage);
  // While this is false, a pointer that was cached when its handle was made is right.
  static bool any_needs_asking() { return roots_to_ask_.load(std::memory_order_relaxed) != 0; }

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
  const Fence& failure() const { return *failure_; }

  // `storage` is the one that the use goes through, since it may carry a turn.
  Obstacle obstacle(const Storage& storage, Use use) const;
  // Whether a pointer getter may answer.
  bool host_is_ready(const Storage& storage, bool writes) const;

  void enqueue(Turn& turn, const Storage& through) noexcept;
  void note_write(const Storage& through, Use use) noexcept {
    note_write(pending_turn_of(through), use);
  }
  // A write that somebody else saw, and vouches for.
  void accept_write(const Storage& through, Side side) noexcept;

  // The copy that is under way, if any.
  Transfer* transfer() const;
  void begin_transfer(Transfer& transfer) noexcept;
  void end_transfer(const Transfer& transfer, bool has_copied) noexcept;

 private:
  friend class Turn;

  explicit Tracker(const Storage& root) : root_(root) {}

  static Turn* pending_turn_of(const Storage& storage);
  static bool replaces_root(const Turn* own, Use use);
  void note_write(Turn* own, Use use) noexcept;
  bool must_wait_for_turns(const Turn* own, Use use) const;
  bool is_in_a_call(bool writing_only) const;
  void note_pointer_write() noexcept;
  void dequeue(Turn& turn) noexcept;
  void publish() noexcept;

  void root_is_gone(Thread& thread) noexcept override;
  void run(Thread& thread) override;

  alignas(64) static inline std::atomic<int64_t> roots_to_ask_{0};

  const Storage& root_;
  // Work that is announced through a turn's view goes just ahead of that turn. So a turn waits for
  // exactly those ahead of it, and nested work does not wait for its parent.
  std::list<Turn*> queue_;
  int64_t fenced_reads_ = 0;
  int64_t fenced_writes_ = 0;
  Ref<Fence> failure_;

  std::atomic<const Delegate*> delegate_{nullptr};  // a reference
  int64_t buffer_handle_ = TB_NO_BUFFER_HANDLE;
  std::optional<Side> newer_;
  Transfer* transfer_ = nullptr;
  bool written_during_transfer_ = false;

  bool needs_asking_ = false;
  os::ChangeCounter changes_;
};

}  // namespace tb
