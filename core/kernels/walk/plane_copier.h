// Copying a plan's planes as their Tiling says: each tile is gathered, converted and scattered,
// leaving out the steps that it does not need. Where vectors would not repay that, elements go
// straight from source to target.
#pragma once

#include <cstdint>

#include "core/kernels/convert/recipe.h"
#include "core/kernels/walk/tiling.h"

namespace tb {

// A rectangle in a plane.
struct Region {
  int64_t row, column;
  TileShape shape;
};

// One for each thread, since it holds buffers.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of their making
class PlaneCopier {
 public:
  PlaneCopier(const Plan& plan, const Recipe& recipe, Ints origin, bool stream);

  // Copies a region of the plane that has these indices along the plan's other axes.
  void copy(const int64_t* index, Region region);

 private:
  void copy_directly(Tile to, Tile from, TileShape shape) const;
  bool convert_then_transpose(Tile to, Tile from, TileShape shape) const;
  void copy_tiles(Tile to, Tile from, Region region);
  void copy_tile(Tile to, Tile from, Region region);
  Tile gather(Tile from, TileShape shape, std::byte* buffer) const;
  void scatter(Tile to, Tile from, TileShape shape) const;
  void convert(Tile to, Tile from, Region region, bool stream);
  void copy_run(std::byte* to, const std::byte* from, int64_t count) const;

  const Plan& plan_;
  const Recipe& recipe_;
  const Conversion& conversion_;
  const ElementType &to_type_, &from_type_;
  const PlaneAxes axes_;
  const bool stream_;
  StridedCast* const cast_;
  const bool goes_directly_;
  CoefficientReader coefficients_;
  const Tiling tiling_;
};

}  // namespace tb
