#include "core/devices/turn.h"

#include "core/base/lock.h"
#include "core/devices/tracker.h"

namespace tb {

Turn::Turn(Tracker& tracker, Use use, const Fence* fence) : tracker_(tracker), use_(use) {
  if (!fence) return;
  fence_ = share(*fence);
  root_ = share(tracker.root());
}

Turn* Turn::of(const Storage& storage) {
  auto* turn = static_cast<Turn*>(storage.turn());
  while (turn && turn->is_over()) turn = turn->parent_.get();
  return turn;
}

bool Turn::is_ahead_of(const Turn& other) const {
  const Turn *one = this, *two = &other;
  while (one->depth_ > two->depth_) one = one->parent_.get();
  while (two->depth_ > one->depth_) two = two->parent_.get();
  if (one == two) return depth_ > other.depth_;
  while (one->parent_.get() != two->parent_.get()) {
    one = one->parent_.get();
    two = two->parent_.get();
  }
  return one->ticket_ < two->ticket_;
}

bool Turn::shares_fence_with(const Turn& other) const {
  for (const Turn* turn = this; turn; turn = turn->parent_.get()) {
    if (turn->fence_.get() == other.fence_.get()) return true;
  }
  return false;
}

bool Turn::may_discard_bytes() const {
  for (const Turn* turn = this; turn; turn = turn->parent_.get()) {
    if (turn->use_.replaces_root && !turn->has_written_) return true;
  }
  return false;
}

void Turn::mark_written() {
  for (Turn* turn = this; turn; turn = turn->parent_.get()) turn->has_written_ = true;
}

void Turn::end(bool has_written) noexcept {
  const Locked locked(Lock::kReadiness);
  if (has_written) tracker_.note_write(parent_.get(), use_);
  tracker_.end_turn(*this);
}

void Turn::settle(const Fence& /*fence*/) noexcept { tracker_.end_turn(*this); }

void Turn::finish(Thread& thread) noexcept {
  root_.release()->unref(thread);
  unref(thread);  // the fence's reference
}

}  // namespace tb
