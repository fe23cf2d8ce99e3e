// Builds a valid TB_Sparsity from the input, spoils some of its numbers as the rest of the input
// says, and holds what the library makes of it against the walk that tensorbuf/sparsity.h states.
#include <array>
#include <concepts>
#include <numeric>
#include <set>
#include <span>
#include <vector>

#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace fuzz {
namespace {

using Ints = std::vector<int32_t>;

constexpr std::array kTypes{TB_UINT8, TB_INT4, TB_UINT2, TB_FLOAT16, TB_FLOAT32, TB_COMPLEX128};
constexpr size_t kMaxPositions = 256;

struct Level {
  int32_t format = TB_SPARSE_LEVEL_DENSE;
  int32_t dense_size = 0;
  Ints segments;
  Ints indices;
};

struct Sparse {
  int32_t dtype = 0;
  std::vector<int64_t> dims;
  Ints order;
  Ints block_map;
  std::vector<Level> levels;
  int32_t value_bytes = 0;
};

void shuffle(std::span<int32_t> numbers, Input& input) {
  for (size_t i = 1; i < numbers.size(); ++i) {
    std::swap(numbers[i], numbers[i - input.below(i + 1)]);
  }
}

// `positions` counts those before the level, and then those after it.
Level build_level(int32_t size, size_t& positions, Input& input) {
  if (input.below(2) == 0 && positions * size <= kMaxPositions) {
    positions *= size;
    return {.dense_size = size};
  }
  Level level{.format = TB_SPARSE_LEVEL_CSR, .dense_size = size, .segments = {0}};
  for (; positions > 0; --positions) {
    const uint8_t stored = level.indices.size() < kMaxPositions ? input.number() : 0;
    for (int32_t coordinate = 0; coordinate < size; ++coordinate) {
      if (stored >> coordinate & 1) level.indices.push_back(coordinate);
    }
    level.segments.push_back(static_cast<int32_t>(level.indices.size()));
  }
  positions = level.indices.size();
  return level;
}

Sparse build(Input& input) {
  Sparse sparse{.dtype = kTypes[input.below(kTypes.size())]};
  const int32_t rank = input.below(5);
  Ints sizes(rank);  // of each axis, the blocks' included
  for (int32_t& size : sizes) size = (input.below(6) + 1) % 6;
  sparse.dims.assign(sizes.begin(), sizes.end());

  sparse.block_map.resize(rank);
  std::iota(sparse.block_map.begin(), sparse.block_map.end(), 0);
  shuffle(sparse.block_map, input);
  sparse.block_map.resize(input.below(rank + 1));
  for (const int32_t axis : sparse.block_map) {
    sparse.dims[axis] *= sizes.emplace_back(input.below(3) + 1);
  }

  sparse.order.resize(sizes.size());
  std::iota(sparse.order.begin(), sparse.order.end(), 0);
  shuffle(std::span(sparse.order).first(rank), input);
  shuffle(std::span(sparse.order).subspan(rank), input);
  size_t positions = 1;
  for (const int32_t axis : sparse.order) {
    sparse.levels.push_back(build_level(sizes[axis], positions, input));
  }
  sparse.value_bytes = static_cast<int32_t>((positions * TB_TypeBits(sparse.dtype) + 7) / 8);
  return sparse;
}

// Mostly by a little, since a check is most often wrong at its edge.
template <std::integral Number>
void spoil(Number& number, Input& input) {
  const int32_t choice = input.below(6);
  const uint64_t nearby = static_cast<uint64_t>(number) + choice - 2;
  number = choice < 5 ? static_cast<Number>(nearby) : input.number<Number>();
}

template <class Number>
void spoil(std::vector<Number>& list, Input& input) {
  if (list.empty() || input.below(4) == 0) {
    list.resize(input.below(list.size() + 2));
  } else {
    spoil(list[input.below(list.size())], input);
  }
}

void spoil(Sparse& sparse, Input& input) {
  Level absent;
  Level& level = sparse.levels.empty() ? absent : sparse.levels[input.below(sparse.levels.size())];
  // clang-format off
  switch (input.below(9)) {
    case 0: sparse.dtype = TB_TypeAt(input.below(64)); break;
    case 1: spoil(sparse.dims, input); break;
    case 2: spoil(sparse.order, input); break;
    case 3: spoil(sparse.block_map, input); break;
    case 4: level.format = input.below(3); break;
    case 5: spoil(level.dense_size, input); break;
    case 6: spoil(level.segments, input); break;
    case 7: spoil(level.indices, input); break;
    default: sparse.value_bytes -= std::min(sparse.value_bytes, input.below(4));
  }
  // clang-format on
  sparse.levels.resize(sparse.order.size());  // one count serves both
}

// Throws or fails if the library took a description that cannot be walked.
class Walk {
 public:
  Walk(const Sparse& sparse, std::string_view values)
      : sparse_(sparse),
        values_(values),
        bits_(TB_TypeBits(sparse.dtype)),
        coordinates_(sparse.order.size()),
        block_lengths_(sparse.dims.size(), 1) {
    for (size_t level = sparse.dims.size(); level < sparse.levels.size(); ++level) {
      const int32_t axis = sparse.block_map.at(sparse.order[level] - sparse.dims.size());
      block_lengths_.at(axis) = sparse.levels[level].dense_size;
    }
  }

  std::string dense(size_t size) {
    dense_.assign(size, '\0');
    if (size > 0) descend(0, 0);
    return dense_;
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
  void descend(size_t depth, int64_t position) {
    if (depth == sparse_.levels.size()) return put(position);
    const Level& level = sparse_.levels[depth];
    int64_t& coordinate = coordinates_.at(sparse_.order[depth]);
    if (level.format == TB_SPARSE_LEVEL_DENSE) {
      for (coordinate = 0; coordinate < level.dense_size; ++coordinate) {
        descend(depth + 1, position * level.dense_size + coordinate);
      }
      return;
    }
    for (int64_t i = level.segments.at(position); i < level.segments.at(position + 1); ++i) {
      coordinate = level.indices.at(i);
      descend(depth + 1, i);
    }
  }

  void put(int64_t value) {
    const size_t rank = sparse_.dims.size();
    int64_t element = 0;
    for (size_t axis = 0; axis < rank; ++axis) {
      int64_t index = coordinates_[axis] * block_lengths_[axis];
      for (size_t block = 0; block < sparse_.block_map.size(); ++block) {
        if (std::cmp_equal(sparse_.block_map[block], axis)) index += coordinates_[rank + block];
      }
      EXPECT(index >= 0 && index < sparse_.dims[axis]);
      element = element * sparse_.dims[axis] + index;
    }
    EXPECT(reached_.insert(element).second);
    const int64_t step = std::min<int64_t>(bits_, 8);
    for (int64_t bit = 0; bit < bits_; bit += step) {
      const int64_t from = value * bits_ + bit;
      const int64_t to = element * bits_ + bit;
      const int piece = values_.at(from / 8) >> from % 8 & ((1 << step) - 1);
      dense_.at(to / 8) = static_cast<char>(dense_.at(to / 8) | piece << to % 8);
    }
  }

  const Sparse& sparse_;
  std::string_view values_;
  int64_t bits_;
  std::vector<int64_t> coordinates_;
  std::vector<int64_t> block_lengths_;
  std::set<int64_t> reached_;
  std::string dense_;
};

// Takes a copy, whose lists have no spare room in which ASan would miss a read.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
TB_Status make(const Sparse sparse, const tensorbuf::Storage& values, TB_Tensor* out) {
  std::vector<TB_SparseLevel> levels;
  levels.reserve(sparse.levels.size());
  for (const Level& level : sparse.levels) {
    levels.push_back({level.format, level.dense_size, level.segments.data(), level.segments.size(),
                      level.indices.data(), level.indices.size()});
  }
  const TB_Sparsity sparsity{sizeof sparsity,
                             static_cast<int32_t>(levels.size()),
                             static_cast<int32_t>(sparse.block_map.size()),
                             sparse.order.data(),
                             sparse.block_map.data(),
                             levels.data()};
  const TB_TensorSpec spec{.struct_size = sizeof spec,
                           .dtype = sparse.dtype,
                           .rank = static_cast<int32_t>(sparse.dims.size()),
                           .dims = sparse.dims.data(),
                           .sparsity = &sparsity};
  return TB_NewTensorFromSpec(&spec, values.handle(), out);
}

}  // namespace

void sparsity(Input input) {
  const int32_t spoil_count = input.below(4);
  Sparse sparse = build(input);
  for (int32_t i = 0; i < spoil_count; ++i) spoil(sparse, input);

  std::vector<char> values(sparse.value_bytes);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<char>(i * 37 + 27);
  TB_Tensor handle = 0;
  const TB_Status status =
      make(sparse, tensorbuf::Storage::wrap(values.data(), values.size()), &handle);
  const Tensor tensor = Tensor::adopt(handle);
  if (!accepted(status,
                {TB_CODE_INVALID_ARGUMENT, TB_CODE_OUT_OF_RANGE, TB_CODE_FAILED_PRECONDITION})) {
    return EXPECT(spoil_count > 0);
  }
  if (!check_tensor(tensor)) return;
  const std::string dense = read_bytes(tensor);
  EXPECT(dense == Walk(sparse, {values.data(), values.size()}).dense(dense.size()));
  const size_t part = dense.size() / 32 * 16;  // whole elements of any type
  std::vector<char> start(part);
  tensor.read(start.data(), part);
  EXPECT(dense.starts_with({start.data(), part}));
}

}  // namespace fuzz
