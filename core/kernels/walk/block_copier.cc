#include "core/kernels/walk/block_copier.h"

#include <algorithm>
#include <cstdlib>

namespace tb {
namespace {

bool stays_in_line(int64_t stride, const Plan::End& end) {
  return stride != 0 && std::abs(stride) * end.type->bytes() < 64;
}

// The innermost axis, unless a table of its elements is quicker than a loop along it.
Plan::Axis run_of(const Plan& plan) {
  constexpr int64_t kShortestLoop = 16;
  const Plan::Axis& axis = plan.axes()[0];
  const bool is_adjacent = axis.to_stride == 1 && axis.from_stride == 1;
  return is_adjacent || axis.size >= kShortestLoop ? axis : Plan::Axis{1, 1, 1, Plan::kUnpinned};
}

}  // namespace

bool BlockCopier::suits(const Plan& plan, const Recipe& recipe) {
  constexpr int64_t kSmallPlane = 256;
  const std::span<const Plan::Axis> axes = plan.axes();
  const ElementType &to = *plan.to().type, &from = *plan.from().type;
  if (recipe.varying_axes != 0 || to.is_packed() || from.is_packed() || plan.is_ordered())
    return false;
  const int64_t plane = axes[0].size * axes[1].size;
  if (axes[0].size >= RunCopier::kLongRun || axes[1].size == 1) return false;
  // The tables would cost more than one small plane does.
  if (axes.size() == 2 && plane < kSmallPlane) return false;
  if (!plan.is_transposed() || !plan.transposes_by_vectors()) return true;
  const bool fills_vectors =
      std::min(axes[0].size, axes[1].size) * std::min(to.bytes(), from.bytes()) >= 16;
  return axes.size() > 2 && plane < (fills_vectors ? kSmallPlane : 4 * kSmallPlane);
}

BlockCopier::BlockCopier(const Plan& plan, const Recipe& recipe)
    : plan_(plan),
      run_(run_of(plan)),
      copier_(recipe, *plan.to().type, *plan.from().type, run_.size) {
  const auto listed = plan.axes().subspan(run_.size > 1 ? 1 : 0);
  std::ranges::copy(listed, outer_.begin());
  const Axes axes(outer_.data(), listed.size());
  // In a small copy, a table is still to serve several blocks.
  int64_t runs = 1;
  for (const Plan::Axis& axis : axes) runs *= axis.size;
  const int64_t capacity = std::clamp<int64_t>(runs / 8, 2, copier_.capacity());

  const size_t inner = choose_axes(axes, capacity);
  to_offsets_[0] = from_offsets_[0] = 0;
  for (const Plan::Axis& axis : axes.first(inner - 1)) add_to_block(axis, axis.size);
  Plan::Axis& last = axes[inner - 1];
  const int64_t part = std::min(last.size, capacity / runs_in_block_);
  runs_in_last_block_ = runs_in_block_ * ((last.size - 1) % part + 1);
  add_to_block(last, part);
  const auto is_dense = [&](const int64_t* offsets, int64_t stride) {
    return stride == 1 &&
           std::equal(offsets, offsets + runs_in_block_, copier_.dense(nullptr).offsets);
  };
  is_target_dense_ = is_dense(to_offsets_, run_.to_stride);
  is_source_dense_ = is_dense(from_offsets_, run_.from_stride);

  // The next block should find the source's lines still in the cache.
  constexpr int64_t kSplit = Plan::kUnpinned - 1;
  last = {(last.size - 1) / part + 1, part < last.size ? last.to_stride * part : 0,
          part < last.size ? last.from_stride * part : 0, kSplit};
  outer_count_ = axes.size() - (inner - 1);
  std::shift_left(axes.begin(), axes.end(), static_cast<ptrdiff_t>(inner - 1));
  const Axes outer = axes.first(outer_count_);
  const auto near = std::ranges::find_if(
      outer, [&](const Plan::Axis& axis) { return stays_in_line(axis.from_stride, plan.from()); });
  if (near != outer.end()) std::rotate(outer.begin(), near, near + 1);
  split_ = std::ranges::find(outer, kSplit, &Plan::Axis::dim) - outer.begin();
  for (const Plan::Axis& axis : outer) block_count_ *= axis.size;
}

size_t BlockCopier::choose_axes(Axes axes, int64_t capacity) const {
  const auto by_target = [](const Plan::Axis& axis) { return axis.to_stride; };
  std::ranges::sort(axes, {}, by_target);
  size_t taken = 0;
  for (int64_t runs = 1; taken < axes.size() && runs <= capacity / 2; runs *= axes[taken++].size) {
    const Axes rest = axes.subspan(taken);
    if (stays_in_line(rest[0].to_stride, plan_.to())) continue;
    const auto near = std::ranges::min_element(rest, {}, [](const Plan::Axis& axis) {
      return static_cast<uint64_t>(std::abs(axis.from_stride) - 1);
    });
    if (stays_in_line(near->from_stride, plan_.from())) std::rotate(rest.begin(), near, near + 1);
  }
  std::ranges::sort(axes.first(taken - 1), {}, by_target);
  return taken;
}

void BlockCopier::add_to_block(const Plan::Axis& axis, int64_t size) {
  const int64_t before = runs_in_block_;
  runs_in_block_ *= size;
  for (int64_t step = 1, i = before; step < size; ++step) {
    const int64_t to = step * axis.to_stride, from = step * axis.from_stride;
    for (int64_t j = 0; j < before; ++j, ++i) {
      to_offsets_[i] = to_offsets_[j] + to;
      from_offsets_[i] = from_offsets_[j] + from;
    }
  }
}

void BlockCopier::copy(int64_t first_block, int64_t blocks) const {
  const Plan::End &to = plan_.to(), &from = plan_.from();
  int64_t to_start = to.start, from_start = from.start;
  std::array<int64_t, TB_MAX_RANK> index;
  for (size_t axis = 0; axis < outer_count_; ++axis) {
    index[axis] = first_block % outer_[axis].size;
    first_block /= outer_[axis].size;
    to_start += index[axis] * outer_[axis].to_stride;
    from_start += index[axis] * outer_[axis].from_stride;
  }
  for (; blocks > 0; --blocks) {
    copier_.copy(
        {to.data + to_start * to.type->bytes(), to_offsets_, run_.to_stride, is_target_dense_},
        {from.data + from_start * from.type->bytes(), from_offsets_, run_.from_stride,
         is_source_dense_},
        index[split_] + 1 == outer_[split_].size ? runs_in_last_block_ : runs_in_block_);
    for (size_t axis = 0; axis < outer_count_; ++axis) {
      const int64_t steps = index[axis] + 1 < outer_[axis].size ? 1 : -index[axis];
      index[axis] += steps;
      to_start += steps * outer_[axis].to_stride;
      from_start += steps * outer_[axis].from_stride;
      if (steps == 1) break;
    }
  }
}

}  // namespace tb
