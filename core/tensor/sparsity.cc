#include "core/tensor/sparsity.h"

#include <algorithm>
#include <bitset>

namespace tb {
namespace {

std::string level_field(size_t level, const char* field) {
  return concat("sparsity.levels[", level, "].", field);
}

// Each of `numbers`, from `first` on, must be in [low, high) and unlike the others.
void check_distinct(std::span<const int32_t> numbers, size_t first, int32_t low, int32_t high,
                    const char* field) {
  std::bitset<size_t{2} * TB_MAX_RANK> seen;
  for (size_t i = first; i < numbers.size(); ++i) {
    if (numbers[i] < low || numbers[i] >= high) {
      fail_argument("sparsity.", field, "[", i, "] is ", numbers[i], ", outside [", low, ", ", high,
                    ")");
    }
    if (seen[numbers[i]]) fail_argument("sparsity.", field, " has ", numbers[i], " twice");
    seen[numbers[i]] = true;
  }
}

void check_segments(const TB_SparseLevel& level, size_t index) {
  const std::span segments(level.segments, level.segment_count);
  if (segments.front() != 0 || static_cast<size_t>(segments.back()) != level.index_count) {
    fail_argument(level_field(index, "segments"), " runs from ", segments.front(), " to ",
                  segments.back(), ", not from 0 to the ", level.index_count, " indices");
  }
  if (const auto fall = std::ranges::is_sorted_until(segments); fall != segments.end()) {
    fail_argument(level_field(index, "segments"), "[", fall - segments.begin(), "] is ", *fall,
                  ", less than the one before");
  }
}

void check_indices(const TB_SparseLevel& level, size_t index, int64_t size) {
  for (size_t segment = 1; segment < level.segment_count; ++segment) {
    int32_t previous = -1;
    for (int32_t i = level.segments[segment - 1]; i < level.segments[segment]; ++i) {
      const int32_t coordinate = level.indices[i];
      if (coordinate < 0 || coordinate >= size) {
        fail_argument(level_field(index, "indices"), "[", i, "] is ", coordinate, ", outside [0, ",
                      size, ")");
      }
      if (coordinate <= previous) {
        fail_argument(level_field(index, "indices"), "[", i, "] is ", coordinate,
                      ", but must be above the one before it in its segment");
      }
      previous = coordinate;
    }
  }
}

}  // namespace

Sparsity::Sparsity(const TB_Sparsity& given, const Layout& layout) : public_(given) {
  const auto rank = static_cast<int32_t>(layout.dims.size());
  if (!layout.type->is_plain()) fail_argument("sparsity is not for the dtype ", layout.type->name);
  if (given.block_map_count < 0 || given.block_map_count > rank) {
    fail_argument("sparsity.block_map_count ", given.block_map_count,
                  " is not between 0 and the rank, ", rank);
  }
  if (given.level_count != rank + given.block_map_count) {
    fail_argument("sparsity.level_count is ", given.level_count, ", but rank ", rank, " and ",
                  given.block_map_count, " blocks need ", rank + given.block_map_count);
  }
  if (!given.levels && given.level_count > 0) fail_argument("sparsity.levels is NULL");
  levels_.assign(given.levels, given.levels + given.level_count);
  public_.struct_size = sizeof public_;
  public_.levels = levels_.data();
  public_.traversal_order = keep(given.traversal_order, levels_.size(), "sparsity.traversal_order");
  public_.block_map = keep(given.block_map, given.block_map_count, "sparsity.block_map");
  check_order(rank);

  // For each axis, the blocks' included: its coordinates, and their stride in the dense tensor.
  std::vector<int64_t> sizes(levels_.size());
  std::vector<int64_t> strides(levels_.size());
  int64_t stride = 1;
  for (int32_t axis = rank; axis-- > 0; stride *= std::max<int64_t>(layout.dims[axis], 1)) {
    sizes[axis] = layout.dims[axis];
    strides[axis] = stride;
  }
  for (size_t level = rank; level < levels_.size(); ++level) {
    const int32_t inner = public_.traversal_order[level];
    const int32_t outer = public_.block_map[inner - rank];
    const int64_t length = levels_[level].dense_size;
    if (length <= 0 || sizes[outer] % length != 0) {
      fail_argument(level_field(level, "dense_size"), " is ", length,
                    ", but a block's length must divide its dim, ", sizes[outer]);
    }
    sizes[inner] = length;
    strides[inner] = strides[outer];
    sizes[outer] /= length;
    if (sizes[outer] > 0) strides[outer] *= length;
  }
  for (size_t level = 0; level < levels_.size(); ++level) {
    strides_.push_back(strides[public_.traversal_order[level]]);
    keep_level(level, sizes[public_.traversal_order[level]]);
  }
}

const int32_t* Sparsity::keep(const int32_t* numbers, size_t count, const std::string& field) {
  if (count > INT32_MAX) fail_argument(field, " cannot hold ", count, " numbers");
  if (!numbers && count > 0) fail_argument(field, " is NULL");
  return kept_.emplace_back(numbers, numbers + count).data();
}

void Sparsity::check_order(int32_t rank) const {
  const std::span order(public_.traversal_order, levels_.size());
  check_distinct(order.first(rank), 0, 0, rank, "traversal_order");
  check_distinct(order, rank, rank, public_.level_count, "traversal_order");
  check_distinct({public_.block_map, levels_.size() - rank}, 0, 0, rank, "block_map");
}

// `value_count_` is the number of positions before the level, and then after it.
void Sparsity::keep_level(size_t index, int64_t size) {
  TB_SparseLevel& level = levels_[index];
  if (level.format != TB_SPARSE_LEVEL_DENSE && level.format != TB_SPARSE_LEVEL_CSR) {
    fail_argument(level_field(index, "format"), " is ", level.format, ", neither dense nor CSR");
  }
  if (level.dense_size != size &&
      (level.format == TB_SPARSE_LEVEL_DENSE || level.dense_size != 0)) {
    fail_argument(level_field(index, "dense_size"), " is ", level.dense_size, ", but its axis has ",
                  size, " coordinates");
  }
  if (level.format == TB_SPARSE_LEVEL_DENSE) {
    if (level.segment_count != 0 || level.index_count != 0) {
      fail_argument(level_field(index, "format"), " is dense, but it has segments or indices");
    }
    level.segments = level.indices = nullptr;
    value_count_ *= size;
    return;
  }
  if (level.segment_count != static_cast<size_t>(value_count_) + 1) {
    fail_argument(level_field(index, "segment_count"), " is ", level.segment_count,
                  ", but must be one more than the ", value_count_, " positions before it");
  }
  level.segments = keep(level.segments, level.segment_count, level_field(index, "segments"));
  check_segments(level, index);
  level.indices = keep(level.indices, level.index_count, level_field(index, "indices"));
  check_indices(level, index, size);
  value_count_ = static_cast<int64_t>(level.index_count);
}

}  // namespace tb
