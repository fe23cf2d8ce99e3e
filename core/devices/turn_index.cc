#include "core/devices/turn_index.h"

#include <functional>
#include <iterator>

namespace tb {

bool TurnIndex::ByFence::operator()(const Turn* one, const Turn* other) const {
  if (one->fence() == other->fence()) return one->is_ahead_of(*other);
  return std::less()(one->fence(), other->fence());
}

Turn* TurnIndex::next_of_fence(Turn& turn) const {
  const auto next = turns_.upper_bound(&turn);
  return next != turns_.end() && (*next)->fence() == turn.fence() ? *next : nullptr;
}

void TurnIndex::insert(Turn& turn) {
  const auto place = turns_.insert(&turn).first;
  if (place != turns_.begin() && (*std::prev(place))->fence() == turn.fence()) return;
  if (Turn* next = next_of_fence(turn)) return replace_first(*next, &turn);
  try {
    firsts_.insert(&turn);
  } catch (...) {
    turns_.erase(place);
    throw;
  }
}

void TurnIndex::erase(Turn& turn) noexcept {
  replace_first(turn, next_of_fence(turn));
  turns_.erase(&turn);
}

// It reuses the node, and so cannot fail.
void TurnIndex::replace_first(Turn& old, Turn* replacement) noexcept {
  Turns::node_type node = firsts_.extract(&old);
  if (!node || !replacement) return;
  node.value() = replacement;
  firsts_.insert(std::move(node));
}

// It passes over no more fences than `own` is nested in.
bool TurnIndex::has_other_work_ahead_of(const Turn& own) const {
  for (const Turn* first : firsts_) {
    if (!own.shares_fence_with(*first)) return first->is_ahead_of(own);
  }
  return false;
}

}  // namespace tb
