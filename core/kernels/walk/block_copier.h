// Copying a plan whose rows or planes are too small to be worth a step each.
//
// A block is several axes' worth of runs, whose offsets are worked out once and serve every block.
// It has the axes along which either end stays within a cache line, if they fit, and then the
// target's next ones. One axis may be split, so that a block has only a part of it.
#pragma once

#include <array>
#include <cstdint>

#include "core/kernels/walk/plan.h"
#include "core/kernels/walk/runs.h"

namespace tb {

class BlockCopier {
 public:
  static bool suits(const Plan& plan, const Recipe& recipe);

  BlockCopier(const Plan& plan, const Recipe& recipe);

  int64_t block_count() const { return block_count_; }
  int64_t elements_in_block() const { return runs_in_block_ * run_.size; }

  // Any thread may call it.
  void copy(int64_t first_block, int64_t blocks) const;

 private:
  using Axes = std::span<Plan::Axis>;

  // Moves the block's axes to the front, and gives how many they are. The last may be larger than
  // there is room for.
  size_t choose_axes(Axes axes, int64_t capacity) const;
  void add_to_block(const Plan::Axis& axis, int64_t size);

  const Plan& plan_;
  const Plan::Axis run_;  // of size 1 if a block is single elements
  const RunCopier copier_;
  int64_t runs_in_block_ = 1, block_count_ = 1;
  int64_t to_offsets_[RunCopier::kMaxRuns], from_offsets_[RunCopier::kMaxRuns];
  bool is_target_dense_, is_source_dense_;
  // From block to block, innermost first.
  std::array<Plan::Axis, TB_MAX_RANK> outer_;
  size_t outer_count_ = 0;
  // Which of those steps along the split axis, and how many runs its last block has.
  size_t split_ = 0;
  int64_t runs_in_last_block_ = 1;
};

}  // namespace tb
