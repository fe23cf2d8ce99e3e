#include "core/kernels/execute.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/kernels/float_environment.h"
#include "core/kernels/tile.h"

namespace tb {
namespace {

// Two of these stay in the first-level cache, and fit a small thread's stack.
constexpr int64_t kTileBytes = 8192;
// How much of a transposed source is read in one stretch: two cache lines.
constexpr int64_t kStretchBytes = 128;
// Shorter runs of adjacent elements are cheaper when gathered into tiles.
constexpr int64_t kLongRun = 16;

// Copies the plan's two innermost axes. Columns are the axis along which the source is read.
class PlaneCopier {
 public:
  PlaneCopier(const Plan& plan, const Conversion& conversion)
      : plan_(plan),
        conversion_(conversion),
        to_type_(*plan.to().type),
        from_type_(*plan.from().type),
        columns_(plan.axes()[plan.is_transposed() ? 1 : 0]),
        rows_(plan.axes()[plan.is_transposed() ? 0 : 1]),
        has_long_runs_(columns_.to_stride == 1 && columns_.from_stride == 1 &&
                       (columns_.size >= kLongRun || rows_.size == 1) && !to_type_.is_packed() &&
                       !from_type_.is_packed()),
        tile_(has_long_runs_ ? TileShape{} : choose_tile()) {}

  void copy(int64_t to_start, int64_t from_start) const {
    const Tile to{plan_.to().data, to_start, rows_.to_stride, columns_.to_stride};
    const Tile from{plan_.from().data, from_start, rows_.from_stride, columns_.from_stride};
    if (has_long_runs_) {
      for (int64_t row = 0; row < rows_.size; ++row) copy_run(to.at(row, 0), from.at(row, 0));
      return;
    }
    for (int64_t row = 0; row < rows_.size; row += tile_.rows) {
      for (int64_t column = 0; column < columns_.size; column += tile_.columns) {
        copy_tile(to.at(row, column), from.at(row, column),
                  {std::min(tile_.rows, rows_.size - row),
                   std::min(tile_.columns, columns_.size - column)});
      }
    }
  }

 private:
  TileShape choose_tile() const {
    const int64_t bytes = std::max(unpacked_bytes(to_type_), unpacked_bytes(from_type_));
    const int64_t capacity = kTileBytes / bytes;
    const int64_t wanted = plan_.is_transposed() ? kStretchBytes / bytes : capacity;
    const int64_t rows =
        plan_.is_ordered() ? 1 : std::min(rows_.size, capacity / std::min(columns_.size, wanted));
    return {rows, std::min(columns_.size, capacity / rows)};
  }

  static std::byte* address(Tile tile, const ElementType& type) {
    return tile.data + tile.start * unpacked_bytes(type);
  }

  void copy_run(Tile to, Tile from) const {
    if (conversion_.is_empty()) {
      std::memcpy(address(to, to_type_), address(from, from_type_),
                  columns_.size * to_type_.bytes());
    } else {
      conversion_.run(address(from, from_type_), address(to, to_type_), columns_.size);
    }
  }

  // Gathers, converts and scatters, leaving out what is not needed. A transpose is gathered even
  // so: lines that are a power of two apart would evict each other before they were used up.
  void copy_tile(Tile to, Tile from, TileShape shape) const {
    alignas(64) std::byte gathered[kTileBytes], converted[kTileBytes];
    if (from_type_.is_packed()) {
      unpack_tile(Tile::dense(gathered, shape), from, shape, from_type_);
      from = Tile::dense(gathered, shape);
    } else if (!from.is_dense(shape) && (!conversion_.is_empty() || plan_.is_transposed())) {
      move_tile(Tile::dense(gathered, shape), from, shape, from_type_.bytes());
      from = Tile::dense(gathered, shape);
    }

    if (!conversion_.is_empty()) {
      const bool is_direct = to.is_dense(shape) && !to_type_.is_packed();
      conversion_.run(address(from, from_type_), is_direct ? address(to, to_type_) : converted,
                      shape.rows * shape.columns);
      if (is_direct) return;
      from = Tile::dense(converted, shape);
    }

    if (to_type_.is_packed()) {
      pack_tile(to, from, shape, to_type_);
    } else {
      move_tile(to, from, shape, to_type_.bytes());
    }
  }

  const Plan& plan_;
  const Conversion& conversion_;
  const ElementType &to_type_, &from_type_;
  const Plan::Axis columns_, rows_;
  const bool has_long_runs_;
  const TileShape tile_;
};

}  // namespace

void execute(const Plan& plan, const Conversion& conversion) {
  if (conversion.is_empty() && plan.is_in_place()) return;
  const DefaultFloatEnvironment environment;
  const PlaneCopier copier(plan, conversion);
  const auto outer = plan.axes().subspan(2);
  std::array<int64_t, TB_MAX_RANK> index;
  std::fill_n(index.begin(), outer.size(), 0);
  int64_t to = plan.to().start, from = plan.from().start;
  while (true) {
    copier.copy(to, from);
    size_t axis = 0;
    for (; axis < outer.size() && index[axis] == outer[axis].size - 1; ++axis) {
      to -= index[axis] * outer[axis].to_stride;
      from -= index[axis] * outer[axis].from_stride;
      index[axis] = 0;
    }
    if (axis == outer.size()) return;
    ++index[axis];
    to += outer[axis].to_stride;
    from += outer[axis].from_stride;
  }
}

}  // namespace tb
