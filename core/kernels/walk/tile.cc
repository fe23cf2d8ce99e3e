#include "core/kernels/walk/tile.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/kernels/convert/packing.h"
#include "core/kernels/walk/runs.h"

namespace tb {
namespace {

// A row this short costs more in loop overhead than it gains from adjacent addresses.
constexpr int64_t kShortRow = 8;

// Describes the same move with rows and columns swapped.
void turn(Tile& to, Tile& from, TileShape& shape) {
  to = to.transposed();
  from = from.transposed();
  std::swap(shape.rows, shape.columns);
}

// Calls `move_row(to, from, count)` for each line of the tile. Lines follow the target's memory.
template <class MoveRow>
void for_each_row(Tile to, Tile from, TileShape shape, MoveRow move_row) {
  const bool by_columns = shape.rows < kShortRow || shape.columns < kShortRow
                              ? shape.rows > shape.columns
                              : std::abs(to.row_stride) < std::abs(to.column_stride);
  if (by_columns) turn(to, from, shape);
  for (int64_t row = 0; row < shape.rows; ++row) {
    move_row(to.at(row, 0), from.at(row, 0), shape.columns);
  }
}

void move_portably(Tile to_tile, Tile from_tile, TileShape shape, int64_t bytes) {
  for_each_row(to_tile, from_tile, shape, [=](Tile to, Tile from, int64_t count) {
    move_run(to.data + to.start * bytes, to.column_stride, from.data + from.start * bytes,
             from.column_stride, count, bytes);
  });
}

// False, having done nothing, if no vector code fits.
bool transpose_with_vectors(Tile to, Tile from, TileShape shape, int64_t bytes, bool stream,
                            const VectorKernels& vector) {
  if (!vector.transpose || bytes > 8 || shape.rows < 2 || shape.columns < 2) return false;
  if (to.row_stride != 1) turn(to, from, shape);
  if (to.row_stride != 1 || std::abs(from.column_stride) != 1) return false;
  // A source that runs backwards, as BGR does, is read forwards into the target's rows reversed.
  const int64_t direction = from.column_stride, first = direction < 0 ? shape.columns - 1 : 0;
  const Transposition matrix{.to = to.data + to.at(0, first).start * bytes,
                             .from = from.data + from.at(0, first).start * bytes,
                             .to_pitch = direction * to.column_stride * bytes,
                             .from_pitch = from.row_stride * bytes,
                             .rows = shape.rows,
                             .columns = shape.columns,
                             .element_bytes = bytes};
  return vector.transpose(matrix, stream);
}

template <int kBits>
struct Packing {
  static constexpr int kPerByte = 8 / kBits;
  static constexpr std::byte kMask{(1 << kBits) - 1};

  // Covers a row with `whole(packed, unpacked, bytes)` where elements fill whole bytes and both
  // forms are adjacent, and with `one(column)` elsewhere.
  template <class One, class Whole>
  static void cover(Tile packed, Tile unpacked, int64_t count, One one, Whole whole) {
    int64_t i = 0;
    if (packed.column_stride == 1 && unpacked.column_stride == 1) {
      for (; i < count && (packed.start + i) % kPerByte != 0; ++i) one(i);
      const int64_t bytes = (count - i) / kPerByte;
      whole(packed.data + (packed.start + i) / kPerByte, unpacked.data + unpacked.start + i, bytes);
      i += bytes * kPerByte;
    }
    for (; i < count; ++i) one(i);
  }

  static void unpack_row(Tile to, Tile from, int64_t count, const ElementType& type) {
    const uint8_t sign = type.family == ElementType::Family::kSigned ? 1 << (kBits - 1) : 0;
    const auto one = [&](int64_t i) {
      const uint64_t position = from.at(0, i).start, shift = position % kPerByte * kBits;
      const auto code = static_cast<uint8_t>(from.data[position / kPerByte] >> shift & kMask);
      to.data[to.at(0, i).start] = static_cast<std::byte>((code ^ sign) - sign);
    };
    cover(from, to, count, one, [&](const std::byte* in, std::byte* out, int64_t bytes) {
      unpack_bytes(in, out, bytes, type);
    });
  }

  static void pack_row(Tile to, Tile from, int64_t count, const ElementType& type) {
    const auto one = [&](int64_t i) {
      const uint64_t position = to.at(0, i).start, shift = position % kPerByte * kBits;
      std::byte& byte = to.data[position / kPerByte];
      byte = (byte & ~(kMask << shift)) | (from.data[from.at(0, i).start] & kMask) << shift;
    };
    cover(to, from, count, one, [&](std::byte* out, const std::byte* in, int64_t bytes) {
      pack_bytes(in, out, bytes, type);
    });
  }
};

}  // namespace

void move_tile(Tile to, Tile from, TileShape shape, int64_t element_bytes,
               const VectorKernels& vector) {
  if (transpose_with_vectors(to, from, shape, element_bytes, false, vector)) return;
  move_portably(to, from, shape, element_bytes);
}

void move_plane(Tile to, Tile from, TileShape shape, int64_t element_bytes, bool stream,
                const VectorKernels& vector) {
  if (transpose_with_vectors(to, from, shape, element_bytes, stream, vector)) return;
  if (std::abs(from.row_stride) < std::abs(from.column_stride)) turn(to, from, shape);
  // Each tile is gathered first: lines that are a power of two apart would evict each other before
  // they were used up. The source is read two lines at a time, or more if the plane has few rows.
  alignas(64) std::byte gathered[8192];
  const int64_t capacity = int64_t{sizeof gathered} / element_bytes;
  const int64_t rows =
      std::min(shape.rows, capacity / std::min(shape.columns, 128 / element_bytes));
  const int64_t columns = capacity / rows;
  for (int64_t row = 0; row < shape.rows; row += rows) {
    for (int64_t column = 0; column < shape.columns; column += columns) {
      const TileShape part{std::min(rows, shape.rows - row),
                           std::min(columns, shape.columns - column)};
      Tile source = from.at(row, column);
      if (!source.is_dense(part) && std::min(shape.rows, shape.columns) >= kShortRow) {
        move_portably(Tile::dense(gathered, part), source, part, element_bytes);
        source = Tile::dense(gathered, part);
      }
      move_tile(to.at(row, column), source, part, element_bytes, vector);
    }
  }
}

void unpack_tile(Tile to, Tile from, TileShape shape, const ElementType& type) {
  const auto unpack_row = type.bits == 4 ? Packing<4>::unpack_row : Packing<2>::unpack_row;
  for_each_row(to, from, shape,
               [&](Tile out, Tile in, int64_t count) { unpack_row(out, in, count, type); });
}

void pack_tile(Tile to, Tile from, TileShape shape, const ElementType& type) {
  const auto pack_row = type.bits == 4 ? Packing<4>::pack_row : Packing<2>::pack_row;
  for_each_row(to, from, shape,
               [&](Tile out, Tile in, int64_t count) { pack_row(out, in, count, type); });
}

}  // namespace tb
