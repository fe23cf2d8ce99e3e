#include "core/tensor/quantization.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

namespace tb {
namespace {

int64_t product(Ints dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> grid_for(Ints dims, int32_t axis, int64_t block_size) {
  std::vector<int64_t> grid(dims.size(), 1);
  if (block_size > 0) grid.assign(dims.begin(), dims.end());
  const int64_t length = std::max<int64_t>(block_size, 1);
  grid[axis] = dims[axis] / length + (dims[axis] % length == 0 ? 0 : 1);
  return grid;
}

std::vector<int64_t> checked_grid(const TB_Quantization& given, const Layout& layout) {
  if (given.block_size < 0)
    fail_argument("quantization.block_size is negative: ", given.block_size);
  if (given.count == 1 && given.block_size == 0) return {};
  if (given.axis < 0 || given.axis >= std::ssize(layout.dims)) {
    fail_argument("quantization.axis ", given.axis, " is not an axis of ", describe_shape(layout),
                  ", which a count of ", given.count, " needs");
  }
  std::vector<int64_t> grid = grid_for(layout.dims, given.axis, given.block_size);
  if (given.count != static_cast<size_t>(product(grid))) {
    fail_argument("quantization.count is ", given.count, ", but ", describe_shape(layout),
                  " needs ", product(grid), " scales for axis ", given.axis,
                  given.block_size == 0 ? ", or 1" : concat(" in blocks of ", given.block_size));
  }
  return grid;
}

// By their bits, since a caller's denormals-are-zero mode would change a comparison.
bool is_finite(float value) { return (std::bit_cast<int32_t>(value) & INT32_MAX) < 0x7F800000; }
bool is_positive(float value) { return std::bit_cast<int32_t>(value) > 0; }

bool is_in_range(int64_t value, const ElementType& type) {
  const bool is_signed = type.family == ElementType::Family::kSigned;
  const __int128_t end = __int128_t{1} << (is_signed ? type.bits - 1 : type.bits);
  return value < end && value >= (is_signed ? -end : 0);
}

}  // namespace

Quantization::Shared Quantization::make(TB_Quantization given, const Layout& layout) {
  given.axis = from_start(given.axis, layout.dims.size());
  const ElementType& type = *layout.type;
  if (!type.is_integer()) fail_argument("quantization needs an integer dtype, not ", type.name);
  if (given.reserved != 0) fail_argument("quantization.reserved is not 0");
  std::vector<int64_t> grid = checked_grid(given, layout);
  if (!given.scales && given.count > 0) fail_argument("quantization.scales is NULL");

  std::vector<float> scales(given.count);
  std::vector<int64_t> zero_points(given.count);
  for (size_t i = 0; i < given.count; ++i) {
    scales[i] = given.scales[i];
    if (!is_finite(scales[i])) fail_argument("quantization.scales[", i, "] is not finite");
    if (given.zero_points) zero_points[i] = given.zero_points[i];
    if (type.id == TB_UINT64 && zero_points[i] < 0) {
      fail_argument("quantization.zero_points[", i, "] is ", zero_points[i], ", outside uint64");
    }
  }
  return Shared(new Quantization(type, std::move(scales), std::move(zero_points), std::move(grid),
                                 given.axis, given.block_size));
}

Quantization::Quantization(const ElementType& type, std::vector<float> scales,
                           std::vector<int64_t> zero_points, std::vector<int64_t> grid,
                           int32_t axis, int64_t block_size)
    : type_(type),
      scales_(std::move(scales)),
      zero_points_(std::move(zero_points)),
      grid_(std::move(grid)),
      grid_strides_(grid_.size()),
      public_{sizeof public_,
              scales_.data(),
              zero_points_.data(),
              scales_.size(),
              block_size,
              axis,
              0} {
  has_far_zero_points_ =
      !std::ranges::all_of(zero_points_, [&](int64_t zero) { return is_in_range(zero, type); });
  is_invertible_ = !has_far_zero_points_ && std::ranges::all_of(scales_, is_positive);
  if (is_per_tensor()) public_.axis = 0;
  int64_t stride = 1;
  for (size_t i = grid_.size(); i-- > 0; stride *= grid_[i]) {
    grid_strides_[i] = grid_[i] == 1 ? 0 : stride;
  }
}

void Quantization::check_invertible() const {
  if (is_invertible_) return;
  for (size_t i = 0; i < scales_.size(); ++i) {
    if (!is_positive(scales_[i])) {
      fail_argument("cannot quantize: quantization.scales[", i, "] is not positive");
    }
    if (!is_in_range(zero_points_[i], type_)) {
      fail_argument("cannot quantize: quantization.zero_points[", i, "] is ", zero_points_[i],
                    ", outside ", type_.name);
    }
  }
}

bool Quantization::operator==(const Quantization& other) const {
  const auto bits = [](float scale) { return std::bit_cast<uint32_t>(scale); };
  return block_size() == other.block_size() && axis() == other.axis() &&
         std::ranges::equal(scales_, other.scales_, {}, bits, bits) &&
         zero_points_ == other.zero_points_;
}

Quantization::Shared Quantization::select(const Selection& selection, int32_t axis,
                                          int64_t block_size) const {
  std::vector<float> scales(product(selection.dims));
  std::vector<int64_t> zero_points(scales.size());
  std::vector<int64_t> index(selection.dims.size());
  int64_t source = selection.start;
  for (size_t i = 0; i < scales.size(); ++i) {
    scales[i] = scales_[source];
    zero_points[i] = zero_points_[source];
    for (size_t at = index.size(); at-- > 0;) {
      source += selection.strides[at];
      if (++index[at] < selection.dims[at]) break;
      source -= std::exchange(index[at], 0) * selection.strides[at];
    }
  }
  return Shared(new Quantization(type_, std::move(scales), std::move(zero_points), selection.dims,
                                 axis, block_size));
}

// The same parameters in the same order, for a tensor of other dims.
Quantization::Shared Quantization::moved_to(Ints dims, int32_t axis) const {
  return Shared(new Quantization(type_, scales_, zero_points_, grid_for(dims, axis, block_size()),
                                 axis, block_size()));
}

void Quantization::refuse(const char* view) const {
  fail(TB_CODE_FAILED_PRECONDITION, "this ", view, " cannot carry the quantization of axis ",
       axis(), block_size() == 0 ? "" : concat(" in blocks of ", block_size()),
       "; dequantize the tensor, or take its raw view");
}

Quantization::Shared Quantization::reshaped(Ints from, Ints to) const {
  if (is_per_tensor()) return shared_from_this();
  const int64_t dim = from[axis()];
  const int64_t inner = product(from.subspan(axis() + 1));
  const auto is_whole_blocks = [&](int64_t size) {
    return block_size() > 0 && size % block_size() == 0;
  };
  for (int32_t candidate = 0; candidate < std::ssize(to); ++candidate) {
    if (product(to.subspan(candidate + 1)) == inner &&
        (to[candidate] == dim || (is_whole_blocks(dim) && is_whole_blocks(to[candidate])))) {
      return moved_to(to, candidate);
    }
  }
  refuse("reshape");
}

Quantization::Shared Quantization::transposed(Ints axes) const {
  if (is_per_tensor()) return shared_from_this();
  Selection selection;
  for (const int64_t old_axis : axes) {
    selection.dims.push_back(grid_[old_axis]);
    selection.strides.push_back(grid_strides_[old_axis]);
  }
  const auto moved = static_cast<int32_t>(std::ranges::find(axes, axis()) - axes.begin());
  return select(selection, moved, block_size());
}

Quantization::Shared Quantization::sliced(int32_t axis, int64_t start, int64_t count,
                                          int64_t step) const {
  const bool is_own_axis = axis == this->axis();
  if (is_per_tensor() || (block_size() == 0 && !is_own_axis)) return shared_from_this();
  if (is_own_axis && block_size() > 1 && count > 0) {
    const int64_t first_block = start / block_size();
    const int64_t last_block = (start + (count - 1) * step) / block_size();
    if (first_block != last_block && (step != 1 || start % block_size() != 0)) refuse("slice");
    start = first_block;
    count = last_block - first_block + 1;
  }
  Selection selection{grid_, grid_strides_, start * grid_strides_[axis]};
  selection.dims[axis] = count;
  if (count > 1) selection.strides[axis] *= step;
  return select(selection, this->axis(), block_size());
}

Quantization::Shared Quantization::indexed(int32_t axis, int64_t position) const {
  if (is_per_tensor()) return shared_from_this();
  const bool is_own_axis = axis == this->axis();
  if (is_own_axis && block_size() > 0) position /= block_size();
  Selection selection{grid_, grid_strides_, position * grid_strides_[axis]};
  selection.dims.erase(selection.dims.begin() + axis);
  selection.strides.erase(selection.strides.begin() + axis);
  if (!is_own_axis)
    return select(selection, this->axis() - (axis < this->axis() ? 1 : 0), block_size());
  // Across the blocks, each element has parameters of its own.
  return select(selection, 0, block_size() > 0 && !selection.dims.empty() ? 1 : 0);
}

Quantization::Shared Quantization::repeated(Ints from, Ints to) const {
  if (block_size() == 0) return broadcast(from, to);
  const size_t added = to.size() - from.size();
  const int32_t moved = axis() + static_cast<int32_t>(added);
  Selection selection{grid_for(to, moved, block_size()), grid_strides_};
  selection.strides.insert(selection.strides.begin(), added, 0);
  return select(selection, moved, block_size());
}

Quantization::Shared Quantization::broadcast(Ints from, Ints to) const {
  if (is_per_tensor()) return shared_from_this();
  if (block_size() > 0 && product(from) != product(to)) refuse("broadcast");
  return moved_to(to, axis() + static_cast<int32_t>(to.size() - from.size()));
}

}  // namespace tb
