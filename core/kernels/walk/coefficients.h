// Finding the coefficients of each element of a copy.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kernels/convert/recipe.h"
#include "core/kernels/walk/plan.h"
#include "core/kernels/walk/tile.h"

namespace tb {

// Gives the coefficients of rows and tiles in the plane of two of a plan's axes.
class CoefficientReader {
 public:
  // `origin` is the index, in the tensor, of the plan's first element. Empty means zeros.
  CoefficientReader(const Recipe& recipe, Ints origin, const Plan::Axis& rows,
                    const Plan::Axis& columns);

  // Moves to the plane that has these indices along the plan's other axes.
  void enter_plane(std::span<const Plan::Axis> outer, const int64_t* index);

  // Whether along a row, each stage's coefficients are all the same, or else adjacent.
  bool has_simple_rows() const;

  // Whether coefficients change within a row only at multiples of Coefficients::kGroup, and each
  // row is such a multiple long. Tiles are then cheap, and must keep to those multiples.
  bool has_grouped_rows() const { return has_grouped_rows_; }

  // The most elements that for_tile() takes.
  int64_t tile_capacity() const;

  // For the rest of a simple row.
  const Conversion::StageCoefficients& for_row(int64_t row, int64_t column);

  // For a tile, in row-major order.
  const Conversion::StageCoefficients& for_tile(int64_t row, int64_t column, TileShape shape);

 private:
  static constexpr int64_t kCapacity = 1024;

  // The way of one stage's coefficients along one axis.
  struct Line {
    int64_t stride, block_size;
    // How much of the first block lies before index 0.
    int64_t phase;

    int64_t offset(int64_t index) const {
      return (block_size == 1 ? index : (phase + index) / block_size) * stride;
    }
  };

  struct Varying {
    const CoefficientGrid* grid;
    const Coefficients* first;
    size_t stage;
    Line rows, columns;
    int64_t origin, plane;
    // The tile whose coefficients were last spread out. The next often has the same.
    int64_t spread_start;
    TileShape spread_shape;

    int shift_for(int64_t column, int64_t width) const;
  };

  Line line(const CoefficientGrid& grid, int64_t dim) const;
  Coefficients spread(const Varying& varying, int64_t row, int64_t column, TileShape shape,
                      int shift, std::byte* room);
  // How many coefficients fit a stage's share of the room.
  int64_t share() const { return kCapacity / varying_count_ / 4 * 4; }

  Ints origin_;
  std::array<Varying, Conversion::kStageCount> varying_;
  int varying_count_ = 0;
  bool has_grouped_rows_;
  Conversion::StageCoefficients current_;
  // Each varying stage has an equal share, for its spread-out coefficients.
  alignas(64) std::byte room_[kCapacity * sizeof(WideAffine)];
};

}  // namespace tb
