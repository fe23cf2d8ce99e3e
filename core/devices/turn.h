// A place in the queue of those who use a root's bytes. Lock::kReadiness guards it.
#pragma once

#include <cstdint>
#include <string>

#include "core/devices/delegate.h"
#include "core/devices/fence.h"
#include "core/memory/storage.h"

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
  // `fence` is null for a call.
  Turn(Tracker& tracker, Use use, const Fence* fence);

  // The turn that a use through `storage` is part of: the nearest that is not over, or null.
  static Turn* of(const Storage& storage);

  // For a call's turn. A fence's ends with the fence.
  void end(bool has_written) noexcept;

  // Null for a call.
  const Fence* fence() const { return fence_.get(); }
  // Work that is announced through a turn's view goes just ahead of that turn. So a turn waits for
  // exactly those ahead of it, and nested work does not wait for its parent.
  bool is_ahead_of(const Turn& other) const;
  // Whether this is part of the same work as `other`, which it must then not wait for.
  bool shares_fence_with(const Turn& other) const;

  std::string describe() const override { return "turn"; }

 private:
  friend class Tracker;
  friend class TurnQueue;

  enum class State : uint8_t {
    kOutside,  // not queued yet; or a call that a fork left behind
    kQueued,   // its work is under way, or waiting to start
    // Its work is over, but it is a fence's write, which takes effect only once it has nothing left
    // to wait for. Otherwise cancelling it would spoil the bytes for earlier readers, and an
    // earlier writer could hide its failure.
    kRetiring,
    kGone,
  };

  bool is_over() const { return state_ >= State::kRetiring; }

  // A worker who has promised to replace everything may do so in parts. Its first part needs
  // nothing fetched, but is then worth fetching for the next.
  bool may_discard_bytes() const;
  void mark_written();

  void settle(const Fence& fence) noexcept override;
  void finish(Thread& thread) noexcept override;

  Tracker& tracker_;
  Use use_;
  Ref<Fence> fence_;
  Ref<Storage> root_;  // while the fence is pending
  Ref<Turn> parent_;
  int32_t depth_ = 0;
  State state_ = State::kOutside;
  bool has_written_ = false;
  uint64_t ticket_ = 0;  // counts up as turns join the queue
  Turn* next_call_ = nullptr;
};

}  // namespace tb
