#include "core/kernels/walk/plane_copier.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/kernels/simd/streaming.h"
#include "core/kernels/simd/vector_kernels.h"

namespace tb {
namespace {

// Two of these stay in the first-level cache, and fit a small thread's stack.
constexpr int64_t kTileBytes = 8192;
constexpr int64_t kCacheLineBytes = 64;
// How many rows a transposed tile has, at most.
constexpr int64_t kTransposedRows = 32;
// Shorter rows are cheaper to convert when gathered into tiles.
constexpr int64_t kLongRow = 64;
// From here on, the cost of starting a row is lost in the rest.
constexpr int64_t kVeryLongRow = 4096;

// Whether rows follow the source of a transposed plan. They follow the wider end, so that the
// narrower is the one to be transposed; but only whole bytes are quick to pack and unpack.
bool follows_source(const Plan& plan) {
  const ElementType &to = *plan.to().type, &from = *plan.from().type;
  return plan.is_transposed() && !to.is_packed() && (from.is_packed() || from.bits > to.bits);
}

std::byte* address(Tile tile, const ElementType& type) {
  return tile.data + tile.start * unpacked_bytes(type);
}

// For an end of a transposed plan, whose lines are too many for the CPU to follow by itself.
void prefetch_tile(Tile tile, TileShape shape, const ElementType& type) {
  if (type.is_packed()) return;
  if (tile.column_stride != 1) {
    tile = tile.transposed();
    std::swap(shape.rows, shape.columns);
  }
  if (tile.column_stride != 1 || tile.is_dense(shape)) return;
  for (int64_t row = 0; row < shape.rows; ++row) {
    const std::byte* first = address(tile.at(row, 0), type);
    for (int64_t byte = 0; byte < shape.columns * type.bytes(); byte += kCacheLineBytes) {
      __builtin_prefetch(first + byte, 0, 2);
    }
  }
}

}  // namespace

PlaneAxes::PlaneAxes(const Plan& plan)
    : columns(plan.axes()[follows_source(plan) ? 1 : 0]),
      rows(plan.axes()[follows_source(plan) ? 0 : 1]) {}

PlaneCopier::PlaneCopier(const Plan& plan, const Recipe& recipe, Ints origin, bool stream)
    : plan_(plan),
      conversion_(recipe.conversion),
      to_type_(*plan.to().type),
      from_type_(*plan.from().type),
      axes_(plan),
      stream_(stream),
      coefficients_(recipe, origin, axes_.rows, axes_.columns),
      by_rows_(prefers_rows()),
      reads_rows_(by_rows_ && axes_.columns.from_stride == 1 && !from_type_.is_packed()),
      writes_rows_(by_rows_ && axes_.columns.to_stride == 1 && !to_type_.is_packed()),
      tile_(choose_tile()) {}

// Whether one end's plane is a single run of whole bytes, so that its tiles have no gaps.
bool PlaneCopier::is_flat(const ElementType& type, int64_t Plan::Axis::* stride) const {
  return !type.is_packed() && !plan_.is_transposed() && axes_.columns.*stride == 1 &&
         (axes_.rows.size == 1 || axes_.rows.*stride == axes_.columns.size);
}

bool PlaneCopier::prefers_rows() const {
  if (!coefficients_.has_simple_rows()) return false;
  if (axes_.rows.size == 1 || axes_.columns.size >= kVeryLongRow) return true;
  return axes_.columns.size >= kLongRow &&
         !(coefficients_.has_grouped_rows() && is_flat(to_type_, &Plan::Axis::to_stride) &&
           is_flat(from_type_, &Plan::Axis::from_stride));
}

TileShape PlaneCopier::choose_tile() const {
  const TileShape plane{axes_.rows.size, axes_.columns.size};
  if (reads_rows_ && writes_rows_) return plane;
  int64_t capacity = by_rows_ ? INT64_MAX : coefficients_.tile_capacity();
  if (!reads_rows_ && !is_flat(from_type_, &Plan::Axis::from_stride)) {
    capacity = std::min(capacity, kTileBytes / unpacked_bytes(from_type_));
  }
  if (!writes_rows_ && !is_flat(to_type_, &Plan::Axis::to_stride)) {
    capacity = std::min(capacity, kTileBytes / unpacked_bytes(to_type_));
  }
  // Multiples of a long row keep later tiles as well aligned as the first.
  const auto fit = [&](int64_t size, int64_t other) {
    const int64_t room = capacity / other;
    return size <= room ? size : room < kLongRow ? room : room - room % kLongRow;
  };
  const int64_t least_rows =
      plan_.is_transposed() ? std::min({plane.rows, kTransposedRows, capacity / kLongRow}) : 1;
  const int64_t columns = fit(plane.columns, least_rows);
  return {plan_.is_ordered() ? 1 : fit(plane.rows, columns), columns};
}

void PlaneCopier::copy(const int64_t* index, Region region) {
  const auto outer = plan_.axes().subspan(2);
  Tile to{plan_.to().data, plan_.to().start, axes_.rows.to_stride, axes_.columns.to_stride};
  Tile from{plan_.from().data, plan_.from().start, axes_.rows.from_stride,
            axes_.columns.from_stride};
  for (size_t axis = 0; axis < outer.size(); ++axis) {
    to.start += index[axis] * outer[axis].to_stride;
    from.start += index[axis] * outer[axis].from_stride;
  }
  if (plan_.is_transposed() && conversion_.is_empty() && !to_type_.is_packed() &&
      !from_type_.is_packed()) {
    return move_plane(to.at(region.row, region.column), from.at(region.row, region.column),
                      region.shape, to_type_.bytes(), stream_);
  }
  coefficients_.enter_plane(outer, index);
  const int64_t end_row = region.row + region.shape.rows;
  const int64_t end_column = region.column + region.shape.columns;
  for (int64_t row = region.row; row < end_row; row += tile_.rows) {
    for (int64_t column = region.column; column < end_column; column += tile_.columns) {
      const TileShape shape{std::min(tile_.rows, end_row - row),
                            std::min(tile_.columns, end_column - column)};
      const int64_t next = column + tile_.columns;
      if (plan_.is_transposed() && next < end_column) {
        const TileShape ahead{shape.rows, std::min(tile_.columns, end_column - next)};
        prefetch_tile(from.at(row, next), ahead, from_type_);
        if (follows_source(plan_)) prefetch_tile(to.at(row, next), ahead, to_type_);
      }
      copy_tile(to.at(row, column), from.at(row, column), {row, column, shape});
    }
  }
}

// Gathers, converts and scatters, leaving out what is not needed.
void PlaneCopier::copy_tile(Tile to, Tile from, Region region) {
  const TileShape shape = region.shape;
  if (reads_rows_ && writes_rows_) return convert(to, from, region, stream_);

  alignas(64) std::byte gathered[kTileBytes], converted[kTileBytes];
  if (from_type_.is_packed()) {
    unpack_tile(Tile::dense(gathered, shape), from, shape, from_type_);
    from = Tile::dense(gathered, shape);
  } else if (!reads_rows_ && !from.is_dense(shape) &&
             (!conversion_.is_empty() || to_type_.is_packed())) {
    move_tile(Tile::dense(gathered, shape), from, shape, from_type_.bytes());
    from = Tile::dense(gathered, shape);
  }

  if (!conversion_.is_empty()) {
    if (writes_rows_ || (to.is_dense(shape) && !to_type_.is_packed())) {
      return convert(to, from, region, stream_);
    }
    convert(Tile::dense(converted, shape), from, region, false);
    from = Tile::dense(converted, shape);
  }

  if (to_type_.is_packed()) {
    pack_tile(to, from, shape, to_type_);
  } else {
    move_tile(to, from, shape, to_type_.bytes());
  }
}

void PlaneCopier::convert(Tile to, Tile from, Region region, bool stream) {
  const TileShape shape = region.shape;
  if (!by_rows_) {
    return conversion_.run(address(from, from_type_), address(to, to_type_),
                           shape.rows * shape.columns,
                           coefficients_.for_tile(region.row, region.column, shape), stream);
  }
  for (int64_t row = 0; row < shape.rows; ++row) {
    const std::byte* in = address(from.at(row, 0), from_type_);
    std::byte* out = address(to.at(row, 0), to_type_);
    if (conversion_.is_empty()) {
      copy_run(out, in, shape.columns * to_type_.bytes());
    } else {
      conversion_.run(in, out, shape.columns,
                      coefficients_.for_row(region.row + row, region.column), stream);
    }
  }
}

void PlaneCopier::copy_run(std::byte* to, const std::byte* from, int64_t count) const {
  size_t done = 0;
  if constexpr (kHasVectorCode) {
    if (stream_) {
      const size_t head = values_before_streaming(to, count, 1);
      done = count - (count - head) % vector::kGroup;
      std::memcpy(to, from, head);
      vector::copy_bytes(from + head, to + head, done - head, {.type = to_type_, .stream = true});
    }
  }
  std::memcpy(to + done, from + done, count - done);
}

}  // namespace tb
