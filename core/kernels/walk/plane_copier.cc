#include "core/kernels/walk/plane_copier.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "core/kernels/simd/streaming.h"
#include "core/kernels/simd/vector_kernels.h"
#include "core/kernels/walk/runs.h"

namespace tb {
namespace {

using Lie = Tiling::Lie;

constexpr int64_t kCacheLineBytes = 64;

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

bool suits_direct_copy(const Plan& plan, const Conversion& conversion, bool has_cast) {
  const Plan::Axis& inner = plan.axes()[0];
  const ElementType &to = *plan.to().type, &from = *plan.from().type;
  if (to.is_packed() || from.is_packed() || !(has_cast || conversion.is_empty())) return false;
  if (!plan.is_transposed()) return has_cast || inner.to_stride != 1 || inner.from_stride != 1;
  // Lines that are a large power of two apart evict each other before they are used up.
  constexpr int64_t kCrowdedPitch = 1024;
  return !plan.transposes_by_vectors() && inner.from_stride * from.bytes() % kCrowdedPitch != 0;
}

}  // namespace

PlaneCopier::PlaneCopier(const Plan& plan, const Recipe& recipe, Ints origin, bool stream)
    : plan_(plan),
      recipe_(recipe),
      conversion_(recipe.conversion),
      to_type_(*plan.to().type),
      from_type_(*plan.from().type),
      axes_(plan),
      stream_(stream),
      cast_(conversion_.strided_cast(plan.axes()[0].to_stride, plan.axes()[0].from_stride)),
      goes_directly_(suits_direct_copy(plan, conversion_, cast_ != nullptr)),
      coefficients_(recipe, origin, axes_.rows, axes_.columns),
      tiling_(plan, axes_, coefficients_) {}

void PlaneCopier::copy(const int64_t* index, Region region) {
  const auto outer = plan_.axes().subspan(2);
  Tile to{plan_.to().data, plan_.to().start, axes_.rows.to_stride, axes_.columns.to_stride};
  Tile from{plan_.from().data, plan_.from().start, axes_.rows.from_stride,
            axes_.columns.from_stride};
  for (size_t axis = 0; axis < outer.size(); ++axis) {
    to.start += index[axis] * outer[axis].to_stride;
    from.start += index[axis] * outer[axis].from_stride;
  }
  if (goes_directly_) {
    return copy_directly(to.at(region.row, region.column), from.at(region.row, region.column),
                         region.shape);
  }
  const bool only_moves =
      conversion_.is_empty() && !to_type_.is_packed() && !from_type_.is_packed();
  if (plan_.is_transposed() && only_moves) {
    return move_plane(to.at(region.row, region.column), from.at(region.row, region.column),
                      region.shape, to_type_.bytes(), stream_);
  }
  if (stream_ && plan_.is_transposed() &&
      convert_then_transpose(to.at(region.row, region.column), from.at(region.row, region.column),
                             region.shape)) {
    return;
  }
  coefficients_.enter_plane(outer, index);
  copy_tiles(to, from, region);
}

void PlaneCopier::copy_directly(Tile to, Tile from, TileShape shape) const {
  if (axes_.follow_source) {
    to = to.transposed();
    from = from.transposed();
    std::swap(shape.rows, shape.columns);
  }
  // Each column of a transposed band has a line of the source, which the next rows need again.
  constexpr int64_t kBandColumns = 256;
  const int64_t band = plan_.is_transposed() ? kBandColumns : shape.columns;
  const int64_t to_bytes = to_type_.bytes(), from_bytes = from_type_.bytes();
  for (int64_t column = 0; column < shape.columns; column += band) {
    const int64_t count = std::min(band, shape.columns - column);
    for (int64_t row = 0; row < shape.rows; ++row) {
      std::byte* out = address(to.at(row, column), to_type_);
      const std::byte* in = address(from.at(row, column), from_type_);
      if (cast_) {
        cast_run(cast_, out, to.column_stride, to_bytes, in, from.column_stride * from_bytes,
                 count);
      } else {
        move_run(out, to.column_stride, in, from.column_stride, count, to_bytes);
      }
    }
  }
}

// For a plane in memory, which is fast only in long runs at both ends. Panels of the source are
// converted into the second-level cache, and streamed out from there. False if that does not suit.
bool PlaneCopier::convert_then_transpose(Tile to, Tile from, TileShape shape) const {
  constexpr int64_t kLeastSide = 256, kRunBytes = 512, kPanelColumns = 1024;
  if (!axes_.follow_source) {
    to = to.transposed();
    from = from.transposed();
    std::swap(shape.rows, shape.columns);
  }
  if (recipe_.varying_axes != 0 || to_type_.is_packed() || from_type_.is_packed() ||
      to_type_.bytes() > 8 || from.column_stride != 1 || to.row_stride != 1 ||
      std::min(shape.rows, shape.columns) < kLeastSide) {
    return false;
  }
  // The spare line keeps the rows from crowding.
  const int64_t bytes = to_type_.bytes(), rows = kRunBytes / bytes,
                pitch = kPanelColumns + kCacheLineBytes / bytes;
  const std::unique_ptr<std::byte[]> room(new (std::nothrow)
                                              std::byte[kRunBytes * pitch + kCacheLineBytes]);
  if (!room) return false;
  std::byte* const start = room.get() + -reinterpret_cast<uintptr_t>(room.get()) % kCacheLineBytes;
  const Tile panel{start, 0, pitch, 1};
  for (int64_t row = 0; row < shape.rows; row += rows) {
    for (int64_t column = 0; column < shape.columns; column += kPanelColumns) {
      const TileShape part{std::min(rows, shape.rows - row),
                           std::min(kPanelColumns, shape.columns - column)};
      for (int64_t i = 0; i < part.rows; ++i) {
        const std::byte* next =
            address(from.at(row + std::min(i + 1, part.rows - 1), column), from_type_);
        for (int64_t byte = 0; byte < part.columns * from_type_.bytes(); byte += kCacheLineBytes)
          __builtin_prefetch(next + byte, 0, 2);
        conversion_.run(address(from.at(row + i, column), from_type_),
                        address(panel.at(i, 0), to_type_), part.columns, recipe_.coefficients);
      }
      move_plane(to.at(row, column), panel, part, bytes, /*stream=*/true);
    }
  }
  return true;
}

void PlaneCopier::copy_tiles(Tile to, Tile from, Region region) {
  const TileShape tile = tiling_.tile;
  const int64_t end_row = region.row + region.shape.rows;
  const int64_t end_column = region.column + region.shape.columns;
  for (int64_t row = region.row; row < end_row; row += tile.rows) {
    for (int64_t column = region.column; column < end_column; column += tile.columns) {
      const TileShape shape{std::min(tile.rows, end_row - row),
                            std::min(tile.columns, end_column - column)};
      const int64_t next = column + tile.columns;
      if (plan_.is_transposed() && next < end_column) {
        const TileShape ahead{shape.rows, std::min(tile.columns, end_column - next)};
        prefetch_tile(from.at(row, next), ahead, from_type_);
        if (axes_.follow_source) prefetch_tile(to.at(row, next), ahead, to_type_);
      }
      copy_tile(to.at(row, column), from.at(row, column), {row, column, shape});
    }
  }
}

void PlaneCopier::copy_tile(Tile to, Tile from, Region region) {
  if (tiling_.source == Lie::kRows && tiling_.target == Lie::kRows) {
    return convert(to, from, region, stream_);
  }
  const TileShape shape = region.shape;
  alignas(64) std::byte gathered[Tiling::kBufferBytes], converted[Tiling::kBufferBytes];
  from = gather(from, shape, gathered);
  if (conversion_.is_empty()) return scatter(to, from, shape);
  if (tiling_.target == Lie::kRows || (to.is_dense(shape) && !to_type_.is_packed())) {
    return convert(to, from, region, stream_);
  }
  convert(Tile::dense(converted, shape), from, region, /*stream=*/false);
  scatter(to, Tile::dense(converted, shape), shape);
}

// The source as the next step can take it: where it lies, or else in the buffer.
inline Tile PlaneCopier::gather(Tile from, TileShape shape, std::byte* buffer) const {
  const Tile dense = Tile::dense(buffer, shape);
  if (from_type_.is_packed()) {
    unpack_tile(dense, from, shape, from_type_);
    return dense;
  }
  const bool next_takes_gaps = conversion_.is_empty() && !to_type_.is_packed();
  if (tiling_.source == Lie::kRows || from.is_dense(shape) || next_takes_gaps) return from;
  move_tile(dense, from, shape, from_type_.bytes());
  return dense;
}

inline void PlaneCopier::scatter(Tile to, Tile from, TileShape shape) const {
  if (to_type_.is_packed()) return pack_tile(to, from, shape, to_type_);
  move_tile(to, from, shape, to_type_.bytes());
}

void PlaneCopier::convert(Tile to, Tile from, Region region, bool stream) {
  const TileShape shape = region.shape;
  if (tiling_.run == Tiling::Run::kTile) {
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
  if (stream_) {
    const VectorKernels& vector = chosen_kernels();
    const size_t head = values_before_streaming(to, count, 1);
    done = head + vector.whole_granules(count - head);
    std::memcpy(to, from, head);
    vector.copy_bytes(from + head, to + head, done - head, {.type = to_type_, .stream = true});
  }
  std::memcpy(to + done, from + done, count - done);
}

}  // namespace tb
