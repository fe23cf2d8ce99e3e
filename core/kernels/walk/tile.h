// Moving a small two-dimensional block of elements between layouts, without changing values.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/simd/isa.h"
#include "core/tensor/element_type.h"

namespace tb {

struct TileShape {
  int64_t rows, columns;
};

// Element (row, column) is `start + row * row_stride + column * column_stride` elements into
// `data`.
struct Tile {
  std::byte* data;
  int64_t start, row_stride, column_stride;

  static Tile dense(std::byte* data, TileShape shape) { return {data, 0, shape.columns, 1}; }

  bool is_dense(TileShape shape) const {
    return (shape.columns == 1 || column_stride == 1) &&
           (shape.rows == 1 || row_stride == shape.columns);
  }

  Tile at(int64_t row, int64_t column) const {
    return {data, start + row * row_stride + column * column_stride, row_stride, column_stride};
  }

  Tile transposed() const { return {data, start, column_stride, row_stride}; }
};

// The two tiles share no byte. Only a tile of one row is sure to be written in order.

void move_tile(Tile to, Tile from, TileShape shape, int64_t element_bytes,
               const VectorKernels& vector = chosen_kernels());

// The same for a plane of any size. With `stream`, the target may be written past the caches.
void move_plane(Tile to, Tile from, TileShape shape, int64_t element_bytes, bool stream,
                const VectorKernels& vector = chosen_kernels());

// From 4- or 2-bit elements to one byte each, extending the sign of a signed integer.
void unpack_tile(Tile to, Tile from, TileShape shape, const ElementType& type);

// From the low bits of each byte. The target's other bits are kept.
void pack_tile(Tile to, Tile from, TileShape shape, const ElementType& type);

}  // namespace tb
