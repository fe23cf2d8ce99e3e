#include <cstdlib>
#include <new>

#include "core/kernels/simd/vector/functions.h"
#include "core/kernels/simd/vector/lines.h"

namespace tb::vector::TB_ISA {
namespace {

// Memory is fast only in runs of several lines.
constexpr int64_t kRunBytes = 4 * kLineBytes;
// A smaller matrix does not repay staging.
constexpr int64_t kMinStagedBytes = 16384;

// The side of the square that one block of each of as many vectors holds.
template <class Lane>
constexpr int64_t kSide = kBlockBytes / sizeof(Lane);

template <class Tag>
constexpr int64_t kLanes = hn::MaxLanes(Tag());

// Each further block comes from the square below. Loading it there saves the shuffle across blocks.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_row(Tag tag, const std::byte* from, int64_t pitch) {
  if constexpr (kLanes<Tag> == kSide<hn::TFromD<Tag>>) {
    return load(tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_row(half, from + kLanes<decltype(half)> * pitch, pitch),
                       load_row(half, from, pitch));
  }
}

// Reads one block from each of a vector's worth of rows, and writes kSide vectors in order.
template <class Tag>
HWY_INLINE void transpose_squares(Tag tag, std::byte* to, int64_t to_pitch, const std::byte* from,
                                  int64_t from_pitch) {
  constexpr int64_t kCount = kSide<hn::TFromD<Tag>>;
  hn::Vec<Tag> rows[kCount], riffled[kCount];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kCount; ++i) rows[i] = load_row(tag, from + i * from_pitch, from_pitch);
  // Each riffle rotates the bits of an element's position by one, until row and column have
  // swapped.
#pragma GCC unroll 4
  for (int64_t round = 1; round < kCount; round *= 2) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kCount / 2; ++i) {
      riffled[2 * i] = hn::InterleaveLower(tag, rows[i], rows[i + kCount / 2]);
      riffled[2 * i + 1] = hn::InterleaveUpper(tag, rows[i], rows[i + kCount / 2]);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kCount; ++i) rows[i] = riffled[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kCount; ++i) store(rows[i], to + i * to_pitch);
}

// Rows whose pitch is a multiple of a large power of two compete for a few places in the cache.
int crowding(int64_t pitch) { return __builtin_ctzll(pitch | 4096); }

// For a matrix in the caches. It works along the rows of the more crowded end, so that their lines
// are finished before they are evicted. The last squares step back to overlap the ones before.
template <class Tag>
void transpose_directly(Tag tag, const Transposition& matrix) {
  using Lane = hn::TFromD<Tag>;
  constexpr int64_t kBytes = sizeof(Lane), kRun = kRunBytes / kBytes;
  const auto [to, from, to_pitch, from_pitch, rows, columns, element_bytes] = matrix;
  const int excess = crowding(to_pitch) - crowding(from_pitch);
  const int64_t band = excess > 0 ? kRun : excess == 0 ? kLineBytes / kBytes : kLanes<Tag>;
  for (int64_t left = 0; left < columns; left += kRun) {
    for (int64_t top = 0; top < rows; top += band) {
      const int64_t right = HWY_MIN(left + kRun, columns), bottom = HWY_MIN(top + band, rows);
      for (int64_t j = left; j < right; j += kSide<Lane>) {
        for (int64_t i = top; i < bottom; i += kLanes<Tag>) {
          const int64_t row = HWY_MIN(i, rows - kLanes<Tag>);
          const int64_t column = HWY_MIN(j, columns - kSide<Lane>);
          transpose_squares(tag, to + column * to_pitch + row * kBytes, to_pitch,
                            from + row * from_pitch + column * kBytes, from_pitch);
        }
      }
    }
  }
}

HWY_INLINE void copy_line(std::byte* to, const std::byte* from) {
  for (size_t i = 0; i < kLineBytes; i += kVectorBytes)
    store(load(kAll<uint8_t>, from + i), to + i);
}

// Asks for the lines of some rows one at a time, so that reading overlaps with writing.
class Prefetcher {
 public:
  Prefetcher(const std::byte* from, int64_t pitch, int64_t rows, int64_t row_bytes)
      : row_(reinterpret_cast<uintptr_t>(from)),
        pitch_(pitch),
        rows_(rows),
        row_bytes_(row_bytes) {}

  HWY_INLINE void step() {
    if (line_ >= end_) {
      if (--rows_ < 0) return;
      // If the row starts within a line, that line came with the tile before.
      line_ = row_ + HWY_MIN(row_bytes_, kLineBytes) - 1;
      end_ = row_ + row_bytes_;
      row_ += pitch_;
    }
    prefetch_line(line_);
    line_ += kLineBytes;
  }

 private:
  uintptr_t row_, line_ = 0, end_ = 0;
  int64_t pitch_, rows_, row_bytes_;
};

// Like memcpy. The lines that the range covers only in part get ordinary stores.
HWY_INLINE void stream_range(std::byte* to, const std::byte* from, int64_t size,
                             Prefetcher& ahead) {
  int64_t done = HWY_MIN(bytes_to_line(to), size);
  if (done != 0) std::memcpy(to, from, done);
  for (; done + kLineBytes <= size; done += kLineBytes) {
    ahead.step();
    stream_line(to + done, from + done);
  }
  if (done != size) std::memcpy(to + done, from + done, size - done);
}

// For a matrix in memory. Each tile is gathered into a buffer, where its rows are not crowded. It
// is streamed out one strip of target rows at a time, while the next tile is prefetched.
template <class Lane>
class StagedTransposer {
 public:
  explicit StagedTransposer(const Transposition& matrix) : matrix_(matrix) {}

  void run() {
    for (Area tile = tile_at(0, 0); tile.rows > 0;) {
      const Area next = tile_after(tile);
      gather(tile);
      scatter(tile, Prefetcher(next.from, matrix_.from_pitch, next.rows, next.columns * kBytes));
      tile = next;
    }
    hwy::FlushStream();
  }

 private:
  static constexpr int64_t kBytes = sizeof(Lane), kTileSide = kRunBytes / kBytes;
  // Tiles follow the source's rows, but only for so many columns, since each needs a carry.
  static constexpr int64_t kPanelColumns = 2048;
  static constexpr int64_t kStripPitch = kLineBytes + kRunBytes;

  struct Area {
    const std::byte* from;
    int64_t row, column, rows, columns;
  };

  Area tile_at(int64_t row, int64_t column) const {
    if (column >= matrix_.columns) return {};
    return {matrix_.from + row * matrix_.from_pitch + column * kBytes, row, column,
            HWY_MIN(kTileSide, matrix_.rows - row), HWY_MIN(kTileSide, matrix_.columns - column)};
  }

  Area tile_after(const Area& tile) const {
    const int64_t right = tile.column + tile.columns, bottom = tile.row + tile.rows;
    if (right < matrix_.columns && right % kPanelColumns != 0) return tile_at(tile.row, right);
    if (bottom < matrix_.rows) return tile_at(bottom, tile.column / kPanelColumns * kPanelColumns);
    return tile_at(0, right);
  }

  // Crowded rows have by now pushed each other into the last cache, so they are asked for again.
  void gather(Area tile) {
    constexpr int64_t kRowsAhead = 8;
    const int64_t lines = tile.columns * kBytes / kLineBytes;
    const int64_t rest = tile.columns * kBytes % kLineBytes, pitch = matrix_.from_pitch;
    const bool are_rows_apart = pitch > kRunBytes || pitch < 0;
    for (int64_t row = 0; row < tile.rows; ++row) {
      const std::byte* from = tile.from + row * pitch;
      if (are_rows_apart) {
        const uintptr_t later = reinterpret_cast<uintptr_t>(from) + kRowsAhead * pitch;
        for (int64_t i = 0; i <= lines; ++i) {
          hwy::Prefetch(reinterpret_cast<const std::byte*>(later + i * kLineBytes));
        }
      }
      for (int64_t i = 0; i < lines; ++i) copy_line(gathered_[i][row], from + i * kLineBytes);
      if (rest != 0) std::memcpy(gathered_[lines][row], from + lines * kLineBytes, rest);
    }
  }

  // It moves whole squares, also where they pass the tile's edge. Going upwards mends what that
  // spills into the next row of a dense strip.
  HWY_INLINE void transpose_strip(int64_t column, int64_t rows, int64_t pitch) {
    constexpr int64_t kStep = kVectorBytes / kBytes;
    const int64_t line = column * kBytes / kLineBytes, offset = column * kBytes % kLineBytes;
    for (int64_t row = (rows - 1) / kStep * kStep; row >= 0; row -= kStep) {
      transpose_squares(kAll<Lane>, strip_ + kLineBytes + row * kBytes, pitch,
                        reinterpret_cast<std::byte*>(&gathered_[line]) + row * kLineBytes + offset,
                        kLineBytes);
    }
  }

  void scatter(Area tile, Prefetcher ahead) {
    const int64_t size = tile.rows * kBytes, pitch = matrix_.to_pitch;
    const bool is_first = tile.row == 0, is_last = tile.row + tile.rows == matrix_.rows;
    for (int64_t column = 0; column < tile.columns; column += kSide<Lane>) {
      std::byte* to = matrix_.to + (tile.column + column) * pitch + tile.row * kBytes;
      const int64_t count = HWY_MIN(kSide<Lane>, tile.columns - column);
      if (is_first && is_last && pitch == size) {
        transpose_strip(column, tile.rows, size);
        stream_range(to, strip_ + kLineBytes, count * size, ahead);
        continue;
      }
      // Where a run ends within a line, that part is carried over to the start of the next run.
      const bool is_skewed = offset_in_line(to) != 0 || pitch % kLineBytes != 0;
      Line* const carries = carries_ + (tile.column + column) % kPanelColumns;
      if (is_skewed && !is_first) {
        for (int64_t i = 0; i < count; ++i) copy_line(strip_ + i * kStripPitch, carries[i]);
      }
      transpose_strip(column, tile.rows, kStripPitch);
      for (int64_t i = 0; i < count; ++i) {
        const std::byte* run = strip_ + i * kStripPitch + kLineBytes;
        const int64_t skew = offset_in_line(to + i * pitch);
        const int64_t begin = is_first ? 0 : -skew, end = is_last ? size : size - skew;
        stream_range(to + i * pitch + begin, run + begin, end - begin, ahead);
        if (is_skewed) copy_line(carries[i], run + size - kLineBytes);
      }
    }
  }

  using Line = std::byte[kLineBytes];

  const Transposition matrix_;
  // The spare line keeps the parts of a row from crowding.
  alignas(kLineBytes) Line gathered_[kRunBytes / kLineBytes][kTileSide + 1];
  // Each row has room before it for its carry.
  std::byte strip_[kSide<Lane> * kStripPitch];
  Line carries_[kPanelColumns];
};

// False if memory is short. The buffers are too large for a small thread's stack.
template <class Lane>
bool transpose_staged(const Transposition& matrix) {
  auto* block = static_cast<std::byte*>(std::malloc(sizeof(StagedTransposer<Lane>) + kLineBytes));
  if (!block) return false;
  void* aligned = block + -reinterpret_cast<uintptr_t>(block) % kLineBytes;
  (new (aligned) StagedTransposer<Lane>(matrix))->run();
  std::free(block);
  return true;
}

// The rows of both ends have at least a block.
void transpose_wide(const Transposition& matrix, bool stream) {
  for_lane(matrix.element_bytes, [&]<class Lane>(Lane) {
    const bool is_large = matrix.rows * matrix.columns * matrix.element_bytes >= kMinStagedBytes;
    if (stream && is_large && transpose_staged<Lane>(matrix)) return;
    if (matrix.rows < kLanes<hn::ScalableTag<Lane>>) {
      return transpose_directly(hn::Full128<Lane>(), matrix);
    }
    transpose_directly(kAll<Lane>, matrix);
  });
}

}  // namespace

bool transpose(const Transposition& matrix, bool stream) {
  const int64_t bytes = matrix.element_bytes;
  const auto are_pixels = [bytes](int64_t channels, int64_t pitch, int64_t count) {
    return channels <= 4 && pitch == channels * bytes && count * bytes >= int64_t{kGranule};
  };
  if (are_pixels(matrix.rows, matrix.to_pitch, matrix.columns)) {
    interleave(matrix, stream);
  } else if (are_pixels(matrix.columns, matrix.from_pitch, matrix.rows)) {
    deinterleave(matrix, stream);
  } else if (HWY_MIN(matrix.rows, matrix.columns) * bytes >= kBlockBytes) {
    transpose_wide(matrix, stream);
  } else {
    return false;
  }
  return true;
}

}  // namespace tb::vector::TB_ISA
