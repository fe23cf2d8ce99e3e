#include "core/kernels/walk/tiling.h"

#include <algorithm>

namespace tb {
namespace {

// How many rows a transposed tile has, at most.
constexpr int64_t kTransposedRows = 32;
// Shorter rows are cheaper to convert when gathered into tiles.
constexpr int64_t kLongRow = 64;
// From here on, the cost of starting a row is lost in the rest.
constexpr int64_t kVeryLongRow = 4096;

// Rows follow the wider end, so that the narrower is the one to be transposed; but only whole bytes
// are quick to pack and unpack.
bool rows_follow_source(const Plan& plan) {
  const ElementType &to = *plan.to().type, &from = *plan.from().type;
  return plan.is_transposed() && !to.is_packed() && (from.is_packed() || from.bits > to.bits);
}

// What one end of a plane would allow.
struct EndShape {
  EndShape(const Plan& plan, const PlaneAxes& axes, const ElementType& type,
           int64_t Plan::Axis::* stride)
      : rows_are_runs(!type.is_packed() && axes.columns.*stride == 1),
        is_flat(rows_are_runs && !plan.is_transposed() &&
                (axes.rows.size == 1 || axes.rows.*stride == axes.columns.size)) {}

  Tiling::Lie lie(Tiling::Run run) const {
    if (run == Tiling::Run::kRow && rows_are_runs) return Tiling::Lie::kRows;
    return is_flat ? Tiling::Lie::kFlat : Tiling::Lie::kScattered;
  }

  bool rows_are_runs, is_flat;
};

Tiling::Run choose_run(TileShape plane, const CoefficientReader& coefficients, bool is_flat) {
  using enum Tiling::Run;
  if (!coefficients.has_simple_rows()) return kTile;
  if (plane.rows == 1 || plane.columns >= kVeryLongRow) return kRow;
  const bool tiles_are_free = is_flat && coefficients.has_grouped_rows();
  return plane.columns < kLongRow || tiles_are_free ? kTile : kRow;
}

// The largest tile of at most `capacity` elements: as wide as it can be, and then as tall.
TileShape fit_tile(const Plan& plan, TileShape plane, int64_t capacity) {
  // Multiples of a long row keep later tiles as well aligned as the first.
  const auto fit = [&](int64_t size, int64_t other) {
    const int64_t room = capacity / other;
    return size <= room ? size : room < kLongRow ? room : room - room % kLongRow;
  };
  const int64_t least_rows =
      plan.is_transposed() ? std::min({plane.rows, kTransposedRows, capacity / kLongRow}) : 1;
  const int64_t columns = fit(plane.columns, least_rows);
  return {plan.is_ordered() ? 1 : fit(plane.rows, columns), columns};
}

}  // namespace

PlaneAxes::PlaneAxes(const Plan& plan)
    : follow_source(rows_follow_source(plan)),
      columns(plan.axes()[follow_source ? 1 : 0]),
      rows(plan.axes()[follow_source ? 0 : 1]) {}

Tiling::Tiling(const Plan& plan, const PlaneAxes& axes, const CoefficientReader& coefficients)
    : tile{axes.rows.size, axes.columns.size} {
  const ElementType &from_type = *plan.from().type, &to_type = *plan.to().type;
  const EndShape from(plan, axes, from_type, &Plan::Axis::from_stride);
  const EndShape to(plan, axes, to_type, &Plan::Axis::to_stride);
  run = choose_run(tile, coefficients, from.is_flat && to.is_flat);
  source = from.lie(run);
  target = to.lie(run);
  if (source == Lie::kRows && target == Lie::kRows) return;

  const auto room = [](Lie lie, const ElementType& type) {
    return lie == Lie::kScattered ? kBufferBytes / unpacked_bytes(type) : INT64_MAX;
  };
  const int64_t for_coefficients = run == Run::kTile ? coefficients.tile_capacity() : INT64_MAX;
  tile = fit_tile(plan, tile,
                  std::min({room(source, from_type), room(target, to_type), for_coefficients}));
}

}  // namespace tb
