#include "core/devices/tracker.h"

#include <algorithm>
#include <memory>

#include "core/base/lock.h"
#include "core/devices/transfer.h"

namespace tb {

Turn::Turn(Tracker& tracker, Use use, bool is_fenced)
    : tracker_(tracker),
      root_(is_fenced ? share(tracker.root()) : Ref<Storage>()),
      use_(use),
      is_fenced_(is_fenced),
      fork_depth_(fork_depth()) {}

void Turn::end(bool has_written) noexcept {
  const Locked locked(Lock::kReadiness);
  if (has_written) tracker_.note_write(parent_, use_);
  tracker_.dequeue(*this);
}

void Turn::settle(const Fence& fence) noexcept {
  if (use_.writes) {
    // A worker who never said where it wrote used a pointer.
    if (has_written_) {
      tracker_.root().count_change();
    } else {
      tracker_.note_pointer_write();
    }
    if (fence.code() != TB_CODE_OK) {
      tracker_.failure_ = share(fence);
    } else if (use_.replaces_root) {
      tracker_.failure_ = {};
    }
  }
  tracker_.dequeue(*this);
}

void Turn::finish(Thread& thread) noexcept {
  root_.release()->unref(thread);
  unref(thread);  // the fence's reference
}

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

Turn* Tracker::pending_turn_of(const Storage& storage) {
  auto* turn = static_cast<Turn*>(storage.turn());
  return turn && turn->home_.empty() ? turn : nullptr;
}

// A worker who has promised to replace everything may do so in parts. Its first part is then worth
// fetching for the next.
bool Tracker::replaces_root(const Turn* own, Use use) {
  return use.replaces_root || (use.writes && own && own->use_.replaces_root && !own->has_written_);
}

// Calls do not wait for each other, so that threads can fill parts of one tensor. A fence's worker
// and the device do wait for them. A call that was running at a fork never ends in the child.
bool Tracker::must_wait_for_turns(const Turn* own, Use use) const {
  const bool minds_calls = own || use.side == Side::kDevice;
  if (!minds_calls) return fenced_writes_ > 0 || (use.writes && fenced_reads_ > 0);
  for (const Turn* turn : queue_) {
    if (turn == own) break;
    const bool is_live = turn->is_fenced_ || turn->fork_depth_ == fork_depth();
    const bool is_sibling_call = !turn->is_fenced_ && own && turn->parent_ == own;
    if (is_live && (turn->use_.writes || use.writes) &&
        (!is_sibling_call || use.side == Side::kDevice)) {
      return true;
    }
  }
  return false;
}

bool Tracker::is_in_a_call(bool writing_only) const {
  return std::ranges::any_of(queue_, [&](const Turn* turn) {
    return !turn->is_fenced_ && turn->fork_depth_ == fork_depth() &&
           (turn->use_.writes || !writing_only);
  });
}

Tracker::Obstacle Tracker::obstacle(const Storage& storage, Use use) const {
  const Turn* own = pending_turn_of(storage);
  if (must_wait_for_turns(own, use)) return Obstacle::kBusy;
  // A transfer only reads its source, so others may read that too.
  if (transfer() && (use.writes || transfer()->target() == use.side)) return Obstacle::kBusy;
  const bool replaces = replaces_root(own, use);
  if (failure_ && !replaces) return Obstacle::kFailed;
  const bool is_out_of_date = newer_ && newer_ != use.side && !replaces;
  if (!is_out_of_date && (use.side == Side::kDevice || root_.data() || !delegate())) {
    return Obstacle::kNone;
  }
  if (transfer() || is_in_a_call(use.side == Side::kDevice)) return Obstacle::kBusy;
  return is_out_of_date ? Obstacle::kOutOfDate : Obstacle::kNoHostMemory;
}

bool Tracker::host_is_ready(const Storage& storage, bool writes) const {
  return !is_stale() && obstacle(storage, {Side::kHost, writes}) == Obstacle::kNone;
}

void Tracker::enqueue(Turn& turn, const Storage& through) noexcept {
  turn.parent_ = pending_turn_of(through);
  queue_.splice(turn.parent_ ? turn.parent_->place_ : queue_.end(), turn.home_);
  if (!turn.is_fenced_) return;
  ++(turn.use_.writes ? fenced_writes_ : fenced_reads_);
  publish();
}

void Tracker::dequeue(Turn& turn) noexcept {
  turn.home_.splice(turn.home_.end(), queue_, turn.place_);
  if (turn.is_fenced_) --(turn.use_.writes ? fenced_writes_ : fenced_reads_);
  publish();
}

void Tracker::note_write(Turn* own, Use use) noexcept {
  root_.count_change();
  if (replaces_root(own, use)) failure_ = {};
  if (own) own->has_written_ = true;
  if (delegate()) newer_ = use.side;
  written_during_transfer_ = true;
  publish();
}

// Bytes written to a stale host, or to none, are not the whole of anything.
void Tracker::note_pointer_write() noexcept {
  if (!is_stale() && root_.data()) return note_write(nullptr, {Side::kHost, true});
  root_.count_change();
  publish();
}

void Tracker::accept_write(const Storage& through, Side side) noexcept {
  failure_ = {};
  if (side == Side::kHost) return note_pointer_write();
  note_write(through, {side, true});
}

Transfer* Tracker::transfer() const {
  return transfer_ && transfer_->is_of_this_process() ? transfer_ : nullptr;
}

void Tracker::begin_transfer(Transfer& transfer) noexcept {
  transfer_ = &transfer;
  written_during_transfer_ = false;
  publish();
}

void Tracker::end_transfer(const Transfer& transfer, bool has_copied) noexcept {
  if (&transfer != transfer_) return;
  if (has_copied && !written_during_transfer_) newer_.reset();
  transfer_ = nullptr;
  publish();
}

void Tracker::publish() noexcept {
  const bool needs_asking = fenced_reads_ + fenced_writes_ > 0 || failure_ || is_stale() ||
                            transfer_ || (delegate() && !root_.address_is_pointer());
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
