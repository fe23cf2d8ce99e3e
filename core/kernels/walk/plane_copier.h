// Copying the two innermost axes of a plan.
#pragma once

#include <cstdint>

#include "core/kernels/convert/recipe.h"
#include "core/kernels/walk/coefficients.h"
#include "core/kernels/walk/tile.h"

namespace tb {

// A rectangle in a plane.
struct Region {
  int64_t row, column;
  TileShape shape;
};

// The axes of a plan's planes. Values are converted a row at a time.
struct PlaneAxes {
  explicit PlaneAxes(const Plan& plan);

  const Plan::Axis &columns, &rows;
};

// One for each thread, since it holds buffers.
class PlaneCopier {
 public:
  PlaneCopier(const Plan& plan, const Recipe& recipe, Ints origin, bool stream);

  // Copies a region of the plane that has these indices along the plan's other axes.
  void copy(const int64_t* index, Region region);

 private:
  bool is_flat(const ElementType& type, int64_t Plan::Axis::* stride) const;
  bool prefers_rows() const;
  TileShape choose_tile() const;
  void copy_tile(Tile to, Tile from, Region region);
  void convert(Tile to, Tile from, Region region, bool stream);
  void copy_run(std::byte* to, const std::byte* from, int64_t count) const;

  const Plan& plan_;
  const Conversion& conversion_;
  const ElementType &to_type_, &from_type_;
  const PlaneAxes axes_;
  const bool stream_;
  CoefficientReader coefficients_;
  // Whether kernels take a row at a time, and not a whole tile with no gaps.
  const bool by_rows_;
  // Whether the rows of each end are such that kernels take them where they lie.
  const bool reads_rows_, writes_rows_;
  const TileShape tile_;
};

}  // namespace tb
