#include "core/devices/tracker.h"

#include <algorithm>
#include <memory>

#include "core/base/error.h"
#include "core/devices/transfer.h"

namespace tb {

Tracker& Tracker::of(const Storage& storage) {
  if (Tracker* tracker = find(storage)) return *tracker;
  std::unique_ptr<Tracker> made(new Tracker(storage.root()));
  RootWatcher* other = nullptr;
  if (storage.watcher().compare_exchange_strong(other, made.get())) return *made.release();
  return static_cast<Tracker&>(*other);
}

void Tracker::bind(const Delegate& delegate, int64_t buffer_handle,
                   std::optional<Side> newer) noexcept {
  buffer_handle_ = buffer_handle;
  newer_ = newer;
  delegate_.store(share(delegate).release());
  publish();
}

bool Tracker::has_call_that_conflicts(bool is_write) const {
  for (const Turn* call = calls_; call; call = call->next_call_) {
    if (is_write || call->use_.writes) return true;
  }
  return false;
}

// Calls do not wait for each other, so that threads can fill parts of one tensor. A fence's worker
// and the device do wait for them.
bool Tracker::must_wait_for_turns(const Turn* own, Use use) const {
  const bool on_device = use.side == Side::kDevice;
  const TurnIndex& conflicting = use.writes ? fences_ : fence_writes_;
  if (!own) return !conflicting.empty() || (on_device && has_call_that_conflicts(use.writes));

  for (const Turn* call = calls_; call; call = call->next_call_) {
    const bool is_same_work = call->parent_.get() == own && !on_device;
    if ((call->use_.writes || use.writes) && !is_same_work && call->is_ahead_of(*own)) return true;
  }
  return conflicting.has_other_work_ahead_of(*own);
}

// Tries the first turn of each fence that is early enough to have a turn that need not wait.
template <class Test>
Turn* Tracker::find_early_fence(Test test) const {
  int32_t ahead = 0;
  for (Turn* first : fence_writes_.firsts()) {
    if (ahead++ > deepest_) break;
    if (test(*first)) return first;
  }
  return nullptr;
}

Tracker::Obstacle Tracker::obstacle(const Turn* own, Use use) const {
  if (must_wait_for_turns(own, use)) return Obstacle::kBusy;
  // A transfer only reads its source, so others may read that too.
  if (transfer_ && (use.writes || transfer_->target() == use.side)) return Obstacle::kBusy;
  const bool replaces = use.replaces_root || (use.writes && own && own->may_discard_bytes());
  if (failed_write_ && !replaces) return Obstacle::kWriteFailed;
  const bool is_out_of_date = newer_ && newer_ != use.side && !replaces;
  if (!is_out_of_date && (use.side == Side::kDevice || root_.data() || !delegate())) {
    return Obstacle::kNone;
  }
  if (transfer_ || has_call_that_conflicts(use.side == Side::kHost)) return Obstacle::kBusy;
  if (!is_out_of_date) return Obstacle::kNoHostMemory;
  return failed_copy_ ? Obstacle::kCopyFailed : Obstacle::kOutOfDate;
}

bool Tracker::host_is_ready(const Turn* own, bool writes) const {
  return !is_stale() && obstacle(own, {Side::kHost, writes}) == Obstacle::kNone;
}

void Tracker::enqueue(Turn& turn, Turn* parent) {
  constexpr int32_t kMaxDepth = 64;
  if (parent) {
    if (turn.fence_ && parent->depth_ == kMaxDepth) {
      fail(TB_CODE_RESOURCE_EXHAUSTED, "fences nest at most ", kMaxDepth,
           " deep; attach this one to the tensor itself, and not to a worker's view");
    }
    turn.parent_ = share(*parent);
    turn.depth_ = parent->depth_ + 1;
  }
  turn.ticket_ = ++last_ticket_;
  if (turn.fence_) {
    fences_.insert(turn);
    try {
      if (turn.use_.writes) fence_writes_.insert(turn);
    } catch (...) {
      fences_.erase(turn);
      throw;
    }
    deepest_ = std::max(deepest_, turn.depth_);
    whole_root_writes_ += turn.use_.replaces_root ? 1 : 0;
    publish();
  } else {
    turn.next_call_ = std::exchange(calls_, &turn);
  }
  turn.is_queued_ = true;
  turn.ref();
}

void Tracker::dequeue(Turn& turn) noexcept {
  if (turn.fence_) {
    fences_.erase(turn);
    fence_writes_.erase(turn);
    whole_root_writes_ -= turn.use_.replaces_root ? 1 : 0;
  } else {
    Turn** link = &calls_;
    while (*link != &turn) link = &(*link)->next_call_;
    *link = turn.next_call_;
  }
  turn.is_queued_ = false;
  turn.unref();
}

void Tracker::end_turn(Turn& turn) noexcept {
  forget_other_threads();
  turn.is_over_ = true;
  if (turn.is_queued_ && !(turn.fence_ && turn.use_.writes)) dequeue(turn);
  retire_writes();
}

// A fence's write takes effect only once it has nothing left to wait for. Otherwise cancelling it
// would spoil the bytes for earlier readers, and an earlier writer could hide its failure.
void Tracker::retire_writes() noexcept {
  const auto is_due = [&](const Turn& turn) {
    return turn.is_over_ && !must_wait_for_turns(&turn, turn.use_);
  };
  while (Turn* turn = find_early_fence(is_due)) retire_write(*turn);
  publish();
}

void Tracker::retire_write(Turn& turn) noexcept {
  const bool has_failed = turn.fence_->code() != TB_CODE_OK;
  if (has_failed || turn.has_written_) {
    root_.count_change();
  } else {
    note_pointer_write(&turn);  // since the worker never named a side
  }
  if (has_failed) failed_write_ = turn.fence_;
  dequeue(turn);
}

void Tracker::note_write(Turn* own, Use use) noexcept {
  root_.count_change();
  if (use.replaces_root || (own && own->may_discard_bytes())) failed_write_ = {};
  if (own) own->mark_written();
  if (delegate()) newer_ = use.side;
  failed_copy_ = {};
  written_during_transfer_ = true;
  publish();
}

// Bytes written to a stale host are not the whole of anything, unless the worker promised that.
void Tracker::note_pointer_write(Turn* own) noexcept {
  const bool is_whole = !is_stale() || (own && own->may_discard_bytes());
  if (is_whole && (root_.data() || !delegate())) return note_write(own, {Side::kHost, true});
  root_.count_change();
  publish();
}

void Tracker::accept_write(Turn* own, Side side) noexcept {
  failed_write_ = {};
  if (side == Side::kHost) return note_pointer_write(own);
  note_write(own, {side, true});
  // Whichever handle tells of it, a worker that is at work must not be taken to write the host.
  if (whole_root_writes_ == 0) return;
  find_early_fence([&](Turn& first) {
    for (Turn* turn = &first; turn; turn = fence_writes_.next_of_fence(*turn)) {
      const bool is_undecided = turn->use_.replaces_root && !turn->has_written_;
      if (is_undecided && !must_wait_for_turns(turn, turn->use_)) turn->mark_written();
    }
    return false;
  });
}

void Tracker::forget_other_threads() noexcept {
  if (std::exchange(fork_depth_, fork_depth()) == fork_depth()) return;
  transfer_ = nullptr;
  while (calls_) dequeue(*calls_);
  retire_writes();
}

void Tracker::begin_transfer(Transfer& transfer) noexcept {
  transfer_ = &transfer;
  written_during_transfer_ = false;
  publish();
}

void Tracker::end_transfer(const Transfer& transfer, bool has_copied,
                           const Fence* failure) noexcept {
  if (&transfer != transfer_) return;
  if (!written_during_transfer_) {
    if (has_copied) newer_.reset();
    if (failure) failed_copy_ = share(*failure);
  }
  transfer_ = nullptr;
  publish();
}

void Tracker::publish() noexcept {
  const bool needs_asking = !fences_.empty() || failed_write_ || is_stale() || transfer_ ||
                            (delegate() && !root_.address_is_pointer());
  if (needs_asking != std::exchange(needs_asking_, needs_asking)) {
    roots_to_ask_.fetch_add(needs_asking ? 1 : -1);
  }
  changes_.notify();
}

void Tracker::root_is_gone(Thread& thread) noexcept {
  if (needs_asking_) roots_to_ask_.fetch_sub(1);
  thread.defer(this);
}

void Tracker::run(Thread& /*thread*/) {
  const std::unique_ptr<Tracker> self(this);
  const Ref<const Delegate> bound(delegate());
  if (bound) bound->free_buffer(buffer_handle_);
}

}  // namespace tb
