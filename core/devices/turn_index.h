// Some of a root's queued fence turns, kept so that a worker finds what it waits for without
// passing over the other turns of its own fence, of which there may be one for each row.
#pragma once

#include <set>

#include "core/devices/turn.h"

namespace tb {

class TurnIndex {
 public:
  struct InQueueOrder {
    bool operator()(const Turn* one, const Turn* other) const { return one->is_ahead_of(*other); }
  };
  using Turns = std::set<Turn*, InQueueOrder>;

  bool empty() const { return turns_.empty(); }
  // The first turn of each fence.
  const Turns& firsts() const { return firsts_; }
  // The next with the same fence, or null.
  Turn* next_of_fence(Turn& turn) const;

  // If it throws, nothing has changed.
  void insert(Turn& turn);
  // The turn need not be there.
  void erase(Turn& turn) noexcept;

  // Whether some turn that is not part of the same work is ahead of `own`.
  bool has_other_work_ahead_of(const Turn& own) const;

 private:
  struct ByFence {
    bool operator()(const Turn* one, const Turn* other) const;
  };

  void replace_first(Turn& old, Turn* replacement) noexcept;

  std::set<Turn*, ByFence> turns_;
  Turns firsts_;
};

}  // namespace tb
