#include "core/devices/tracker.h"

#include <memory>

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
  newest_ = newer ? only(*newer) : Newest::kBoth;
  delegate_.store(share(delegate).release());
  publish();
}

Tracker::Obstacle Tracker::obstacle(const Turn* own, Use use) const {
  if (turns_.must_wait(own, use)) return Obstacle::kBusy;
  // A transfer only reads its source, so others may read that too.
  if (transfer_ && (use.writes || transfer_->target() == use.side)) return Obstacle::kBusy;

  const bool needs_old_bytes =
      !use.replaces_root && !(use.writes && own && own->may_discard_bytes());
  if (needs_old_bytes && failed_write_) return Obstacle::kWriteFailed;
  const bool needs_copy = needs_old_bytes && is_out_of_date(use.side);
  const bool needs_memory = use.side == Side::kHost && lacks_host_memory();
  if (!needs_copy && !needs_memory) return Obstacle::kNone;

  // It takes a transfer, which to the host's calls is a write or a read like any other.
  const bool writes_host = use.side == Side::kHost;
  if (transfer_ || turns_.has_call_that_conflicts(writes_host)) return Obstacle::kBusy;
  if (!needs_copy) return Obstacle::kNoHostMemory;
  return failed_copy_ ? Obstacle::kCopyFailed : Obstacle::kOutOfDate;
}

bool Tracker::host_is_ready(const Turn* own, bool writes) const {
  return !is_stale() && obstacle(own, {Side::kHost, writes}) == Obstacle::kNone;
}

void Tracker::enqueue(Turn& turn, Turn* parent) {
  turns_.add(turn, parent);
  if (turn.fence_) publish();
}

void Tracker::end_turn(Turn& turn) noexcept {
  forget_other_threads();
  turns_.end(turn);
  retire_writes();
}

void Tracker::retire_writes() noexcept {
  while (Turn* turn = turns_.find_write_to_retire()) {
    const bool has_failed = turn->fence_->code() != TB_CODE_OK;
    if (has_failed || turn->has_written_) {
      root_.count_change();
    } else {
      note_pointer_write(turn);  // since the worker never named a side
    }
    if (has_failed) failed_write_ = turn->fence_;
    turns_.remove(*turn);
  }
  publish();
}

void Tracker::note_write(Turn* own, Use use) noexcept {
  root_.count_change();
  if (use.replaces_root || (own && own->may_discard_bytes())) failed_write_ = {};
  if (own) own->mark_written();
  if (delegate()) newest_ = only(use.side);
  failed_copy_ = {};
  transfer_is_overtaken_ = true;
  publish();
}

// Bytes written to a stale host are not the whole of anything, unless the worker promised that.
void Tracker::note_pointer_write(Turn* own) noexcept {
  const bool is_whole = !is_stale() || (own && own->may_discard_bytes());
  if (is_whole && !lacks_host_memory()) return note_write(own, {Side::kHost, true});
  root_.count_change();
  publish();
}

void Tracker::accept_write(Turn* own, Side side) noexcept {
  failed_write_ = {};
  if (side == Side::kHost) return note_pointer_write(own);
  note_write(own, {side, true});
  // Whichever handle tells of it, a worker that is at work must not be taken to write the host.
  turns_.mark_replacements_written();
}

void Tracker::forget_other_threads() noexcept {
  if (std::exchange(fork_depth_, fork_depth()) == fork_depth()) return;
  transfer_ = nullptr;
  turns_.remove_calls();
  retire_writes();
}

void Tracker::begin_transfer(Transfer& transfer) noexcept {
  transfer_ = &transfer;
  transfer_is_overtaken_ = false;
  publish();
}

void Tracker::end_transfer(const Transfer& transfer, bool has_copied,
                           const Fence* failure) noexcept {
  if (&transfer != transfer_) return;
  if (!transfer_is_overtaken_) {
    if (has_copied) newest_ = Newest::kBoth;
    if (failure) failed_copy_ = share(*failure);
  }
  transfer_ = nullptr;
  publish();
}

void Tracker::publish() noexcept {
  const bool needs_asking = turns_.has_fences() || failed_write_ || is_stale() || transfer_ ||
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
