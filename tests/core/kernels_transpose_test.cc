// Moving tiles and planes, with each instruction set, against a loop over single elements.
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "core/kernels/walk/tile.h"

namespace tb {
namespace {

struct Strides {
  int64_t row, column;
};

// A tile that starts `skew` bytes into a cache line, with guard bytes around it and in its gaps.
class Plane {
 public:
  Plane(TileShape shape, Strides strides, int64_t bytes, int64_t skew) : bytes_(bytes) {
    const int64_t down = (shape.rows - 1) * strides.row;
    const int64_t across = (shape.columns - 1) * strides.column;
    size_ = (std::abs(down) + std::abs(across) + 1) * bytes + 2 * kGuard;
    memory_.resize(size_ + 64);
    const auto base = static_cast<int64_t>(reinterpret_cast<uintptr_t>(memory_.data()) % 64);
    tile = {&memory_[kGuard + (64 + skew - base) % 64],
            -std::min<int64_t>(down, 0) - std::min<int64_t>(across, 0), strides.row,
            strides.column};
  }

  // The period is a prime, so that no two nearby rows are alike.
  void fill_with_noise() {
    static const std::vector<uint8_t> noise = [] {
      std::minstd_rand random(1);
      std::vector<uint8_t> values(65521);
      for (uint8_t& value : values) value = 1 + random() % 255;
      return values;
    }();
    for (size_t i = 0; i < memory_.size(); i += noise.size()) {
      std::memcpy(&memory_[i], noise.data(), std::min(noise.size(), memory_.size() - i));
    }
  }

  void copy_each_element(const Plane& from, TileShape shape) {
    for (int64_t row = 0; row < shape.rows; ++row) {
      std::byte* out = tile.data + tile.at(row, 0).start * bytes_;
      const std::byte* in = from.tile.data + from.tile.at(row, 0).start * bytes_;
      for (int64_t i = 0; i < shape.columns; ++i) {
        std::memcpy(out + i * tile.column_stride * bytes_,
                    in + i * from.tile.column_stride * bytes_, bytes_);
      }
    }
  }

  bool equals(const Plane& other) const {
    return std::memcmp(tile.data - kGuard, other.tile.data - kGuard, size_) == 0;
  }

  Tile tile;

 private:
  static constexpr int64_t kGuard = 128;

  std::vector<std::byte> memory_;
  int64_t bytes_, size_;
};

// The parameter is the size of an element.
class Moving : public testing::TestWithParam<int64_t> {
 protected:
  static int64_t elements_in(int64_t bytes) { return std::max<int64_t>(bytes / GetParam(), 1); }

  static void check(TileShape shape, Strides to_strides, Strides from_strides, int64_t skew) {
    const int64_t bytes = GetParam();
    Plane from(shape, from_strides, bytes, skew * 3 % 64), expected(shape, to_strides, bytes, skew);
    from.fill_with_noise();
    expected.copy_each_element(from, shape);
    const auto expect = [&](const char* way, auto move) {
      const Plane to(shape, to_strides, bytes, skew);
      move(to.tile);
      ASSERT_TRUE(to.equals(expected))
          << way << " of " << shape.rows << "x" << shape.columns << ", strides " << from_strides.row
          << "," << from_strides.column << " to " << to_strides.row << "," << to_strides.column
          << ", skew " << skew;
    };
    const VectorKernels& best = best_kernels(nullptr);
    expect("baseline", [&](Tile to) {
      move_plane(to, from.tile, shape, bytes, true, best_kernels("baseline"));
    });
    expect("stream", [&](Tile to) { move_plane(to, from.tile, shape, bytes, true, best); });
    expect("turned tile", [&](Tile to) {
      move_tile(to.transposed(), from.tile.transposed(), {shape.columns, shape.rows}, bytes, best);
    });
  }

  static void check_transpose(TileShape shape, int64_t skew, int64_t gap = 0) {
    check(shape, {1, shape.rows + gap}, {shape.columns + gap, 1}, skew);
  }
};

TEST_P(Moving, TransposesEverySmallShape) {
  const int64_t longest = elements_in(32) + 3;
  for (int64_t rows = 1; rows <= longest; ++rows) {
    for (int64_t columns = 1; columns <= longest; ++columns) {
      check_transpose({rows, columns}, (rows * 7 + columns) % 64);
      check_transpose({rows, columns}, 0, 3);
    }
  }
}

TEST_P(Moving, TransposesAroundTheEdgesOfTiles) {
  const int64_t side = elements_in(256);
  for (const int64_t rows : {side - 1, side, side + 1, 3 * side}) {
    for (const int64_t skew : {0, 16, 63}) check_transpose({rows, side + 97}, skew);
  }
  check_transpose({2 * side, 2 * side}, 0);
  check_transpose({2 * side + 5, side + 40}, 1, 11);
}

TEST_P(Moving, CarriesPartLinesInAVeryWidePlane) {
  check_transpose({elements_in(256) + 3, 2048 + 19}, 5);
}

TEST_P(Moving, TransposesLongNarrowPlanes) {
  for (const int64_t narrow : {16, 24, 40, 64, 104}) {
    for (const int64_t skew : {0, 9}) {
      check_transpose({elements_in(narrow), 1100}, skew);
      check_transpose({1100, elements_in(narrow)}, skew);
    }
    check_transpose({elements_in(narrow), 1100}, 0, 1);
  }
}

TEST_P(Moving, InterleavesAndDeinterleavesChannels) {
  for (int64_t channels = 2; channels <= 5; ++channels) {
    for (const int64_t size : {24, 32, 72, 2040, 2048, 2104, 2112, 2120, 3000}) {
      const int64_t pixels = elements_in(size);
      for (const int64_t skew : {0, 1, 48}) {
        for (const int64_t pitch : {pixels, pixels + 1, -pixels}) {
          check({channels, pixels}, {1, channels}, {pitch, 1}, skew);
          check({pixels, channels}, {1, pitch}, {channels, 1}, skew);
        }
      }
    }
  }
}

TEST_P(Moving, FollowsReversedRepeatedAndSpacedStrides) {
  for (const TileShape shape : {TileShape{700, 3}, {3, 700}, {elements_in(256) + 9, 131}}) {
    const auto [rows, columns] = shape;
    for (const Strides from : {Strides{columns, -1},
                               {-columns, 1},
                               {-columns, -1},
                               {0, 1},
                               {1, 1},
                               {columns + 1, 1},
                               {2 * columns, 2},
                               {1, 0}}) {
      check(shape, {1, rows}, from, 8);
    }
    for (const Strides to : {Strides{1, -rows}, {-1, rows}, {2, 2 * rows}, {columns, 1}}) {
      check(shape, to, {columns, 1}, 8);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(ElementBytes, Moving, testing::Values(1, 2, 4, 8, 16));

}  // namespace
}  // namespace tb
