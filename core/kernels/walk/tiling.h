// Deciding how a plan's planes, its two innermost axes, are cut up for the kernels.
//
// A kernel reads and writes runs of adjacent whole bytes. So a plane goes a tile at a time, and an
// end that does not lie in such runs passes through a buffer.
#pragma once

#include <cstdint>

#include "core/kernels/walk/coefficients.h"
#include "core/kernels/walk/tile.h"

namespace tb {

// The axes of a plan's planes. A run lies along a row.
struct PlaneAxes {
  explicit PlaneAxes(const Plan& plan);

  // Whether the plan is transposed, and rows follow the source and not the target.
  const bool follow_source;
  const Plan::Axis &columns, &rows;
};

// The invariants:
// - A tile fits kBufferBytes, unpacked, at each end that is kScattered.
// - With Run::kTile, no end is kRows, and a tile fits the CoefficientReader.
// - A plan whose order matters has tiles of one row, unless both ends are kRows.
struct Tiling {
  // Two of these stay in the first-level cache, and fit a small thread's stack.
  static constexpr int64_t kBufferBytes = 8192;

  // What one call of a kernel takes.
  enum class Run : uint8_t { kRow, kTile };

  // How one end of the copy lies in memory.
  enum class Lie : uint8_t {
    kRows,       // each row is a run, and is taken where it is
    kFlat,       // the whole plane is one run, so every tile is too
    kScattered,  // packed, or with gaps: a tile needs a buffer, unless it happens to be a run
  };

  Tiling(const Plan& plan, const PlaneAxes& axes, const CoefficientReader& coefficients);

  Run run;
  Lie source, target;
  TileShape tile;
};

}  // namespace tb
