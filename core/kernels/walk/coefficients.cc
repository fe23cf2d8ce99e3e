#include "core/kernels/walk/coefficients.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace tb {

CoefficientReader::CoefficientReader(const Recipe& recipe, Ints origin, const Plan::Axis& rows,
                                     const Plan::Axis& columns)
    : origin_(origin), has_grouped_rows_(columns.size % Coefficients::kGroup == 0) {
  for (size_t stage = 0; stage < Conversion::kStageCount; ++stage) {
    const CoefficientGrid& grid = recipe.grids[stage];
    const Coefficients& first = recipe.coefficients[stage];
    current_[stage] = first;
    if (first.shift == Coefficients::kShared) continue;
    int64_t start = 0;
    for (int64_t dim = 0; dim < std::ssize(origin); ++dim) {
      const Line along = line(grid, dim);
      start += origin[dim] / along.block_size * along.stride;
    }
    varying_[varying_count_++] = {
        &grid, &first, stage, line(grid, rows.dim), line(grid, columns.dim), start, start, -1, {}};
    has_grouped_rows_ &= varying_[varying_count_ - 1].shift_for(0, columns.size) != 0;
  }
}

CoefficientReader::Line CoefficientReader::line(const CoefficientGrid& grid, int64_t dim) const {
  if (dim == Plan::kUnpinned) return {0, 1, 0};
  if (dim != grid.axis) return {grid.stride(dim), 1, 0};
  return {grid.stride(dim), grid.block_size, origin_.empty() ? 0 : origin_[dim] % grid.block_size};
}

void CoefficientReader::enter_plane(std::span<const Plan::Axis> outer, const int64_t* index) {
  for (Varying& varying : std::span(varying_).first(varying_count_)) {
    varying.plane = varying.origin;
    for (size_t axis = 0; axis < outer.size(); ++axis) {
      varying.plane += line(*varying.grid, outer[axis].dim).offset(index[axis]);
    }
  }
}

bool CoefficientReader::has_simple_rows() const {
  return std::ranges::all_of(std::span(varying_).first(varying_count_), [](const Varying& varying) {
    const Line& along = varying.columns;
    return along.stride == 0 || (along.stride == 1 && along.block_size == 1);
  });
}

int64_t CoefficientReader::tile_capacity() const {
  return varying_count_ == 0 ? INT64_MAX
                             : share() * (has_grouped_rows_ ? int64_t{Coefficients::kGroup} : 1);
}

const Conversion::StageCoefficients& CoefficientReader::for_row(int64_t row, int64_t column) {
  for (const Varying& varying : std::span(varying_).first(varying_count_)) {
    const Line& columns = varying.columns;
    current_[varying.stage] =
        varying.first->from(varying.plane + varying.rows.offset(row) + columns.offset(column),
                            columns.stride == 0 ? Coefficients::kShared : 0);
  }
  return current_;
}

const Conversion::StageCoefficients& CoefficientReader::for_tile(int64_t row, int64_t column,
                                                                 TileShape shape) {
  for (int i = 0; i < varying_count_; ++i) {
    Varying& varying = varying_[i];
    const Line &rows = varying.rows, &columns = varying.columns;
    const int64_t start = varying.plane + rows.offset(row) + columns.offset(column);
    const int shift = varying.shift_for(column, shape.columns);
    if (start != varying.spread_start || rows.block_size != 1 || columns.block_size != 1 ||
        shape.rows > varying.spread_shape.rows || shape.columns != varying.spread_shape.columns) {
      current_[varying.stage] =
          spread(varying, row, column, shape, shift, room_ + i * share() * sizeof(WideAffine));
      varying.spread_start = start;
      varying.spread_shape = shape;
    }
  }
  return current_;
}

// The largest that suits a tile of this width.
int CoefficientReader::Varying::shift_for(int64_t column, int64_t width) const {
  const int64_t changes = columns.stride == 0 ? 0 : columns.block_size | (columns.phase + column);
  const int shift = std::countr_zero(static_cast<uint64_t>(width | changes));
  return size_t{1} << shift < Coefficients::kGroup ? 0 : shift;
}

// Writes out the tile's coefficients, one for each `1 << shift` elements.
Coefficients CoefficientReader::spread(const Varying& varying, int64_t row, int64_t column,
                                       TileShape shape, int shift, std::byte* room) {
  const Line& columns = varying.columns;
  const int64_t width = shape.columns >> shift;
  const int64_t block = columns.stride == 0 ? width : columns.block_size >> shift;
  const int64_t phase = columns.stride == 0 ? 0 : ((columns.phase + column) >> shift) % block;
  const int64_t corner = varying.plane + columns.offset(column);
  const auto spread_one = [&, rows = varying.rows, step = columns.stride]<class Number>(
                              const Number* from) -> const Number* {
    if (!from) return nullptr;
    auto* const start =
        reinterpret_cast<Number*>(std::exchange(room, room + share() * sizeof(Number)));
    Number* to = start;
    for (int64_t i = 0; i < shape.rows; ++i) {
      int64_t position = corner + rows.offset(row + i);
      if (block == 1) {
        for (int64_t j = 0; j < width; ++j) *to++ = from[position + j * step];
        continue;
      }
      for (int64_t left = width, run = block - phase; left > 0; left -= run, run = block) {
        run = std::min(run, left);
        to = std::fill_n(to, run, Number(from[position]));
        position += step;
      }
    }
    return start;
  };
  const Coefficients& first = *varying.first;
  return {spread_one(first.scales), spread_one(first.biases), spread_one(first.zero_points), shift,
          spread_one(first.wide)};
}

}  // namespace tb
