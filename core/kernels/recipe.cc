#include "core/kernels/recipe.h"

#include <algorithm>

#include "core/kernels/dequantize.h"

namespace tb {
namespace {

constexpr float kOne = 1, kZero = 0;

void check_axis(const CopyOptions& options, Ints dims) {
  if (options.axis < 0 || options.axis >= std::ssize(dims)) {
    fail_argument("the options' axis is ", options.axis, ", but the rank is ", dims.size());
  }
  for (const auto numbers : {options.scales, options.biases}) {
    if (numbers.size() > 1 && std::ssize(numbers) != dims[options.axis]) {
      fail_argument("the options' count is ", numbers.size(), ", but must be 1, or ",
                    dims[options.axis], " for axis ", options.axis, " of ", dims);
    }
  }
}

bool is_scaled(const CopyOptions& options) {
  return !options.scales.empty() || !options.biases.empty();
}

Conversion conversion_for(const ElementType& to, const Quantization* to_quantization,
                          const Tensor& from, const CopyOptions& options) {
  const ElementType& type = from.type();
  const Quantization* from_quantization = from.quantization();
  if (to.id == type.id && !is_scaled(options) &&
      (to_quantization == from_quantization ||
       (to_quantization && from_quantization && *to_quantization == *from_quantization))) {
    return {};
  }
  if (to.is_string() || to.is_opaque() || type.is_string() || type.is_opaque()) {
    fail_argument("cannot convert ", type.name, " to ", to.name);
  }
  if (to.is_block() || (type.is_block() && !can_dequantize(type))) {
    fail(TB_CODE_UNIMPLEMENTED, "cannot convert ", type.name, " to ", to.name,
         "; tensorbuf only holds the raw blocks");
  }
  const Conversion::Rules rules{.saturate = options.saturate,
                                .ties_away = options.ties_away,
                                .dequantizes = from_quantization != nullptr,
                                .scales = is_scaled(options),
                                .quantizes = to_quantization != nullptr};
  return {to, type.is_block() ? element_type(TB_FLOAT32) : type, rules, chosen_isa()};
}

}  // namespace

Recipe::Recipe(const ElementType& to, const Quantization* to_quantization, const Tensor& from,
               const CopyOptions& options)
    : conversion(conversion_for(to, to_quantization, from, options)),
      max_threads(options.max_threads) {
  if (conversion.is_empty()) return;
  if (from.quantization())
    add_quantization(Conversion::kDequantize, *from.quantization(), from.rank());
  if (is_scaled(options)) add_scale_and_bias(options, from.dims());
  if (to_quantization) add_quantization(Conversion::kQuantize, *to_quantization, from.rank());
}

void Recipe::add_quantization(Conversion::Stage stage, const Quantization& quantization,
                              int32_t rank) {
  const bool vary = quantization.scales().size() > 1;
  coefficients[stage] = {quantization.scales().data(), nullptr, quantization.zero_points().data(),
                         vary ? 0 : Coefficients::kShared};
  grids[stage] = {quantization.axis(), std::max<int64_t>(quantization.block_size(), 1),
                  &quantization};
  for (int32_t axis = 0; vary && axis < rank; ++axis) {
    if (quantization.stride(axis) != 0) varying_axes |= uint64_t{1} << axis;
  }
}

void Recipe::add_scale_and_bias(const CopyOptions& options, Ints dims) {
  const size_t count = std::max(options.scales.size(), options.biases.size());
  if (count > 1) {
    check_axis(options, dims);
    varying_axes |= uint64_t{1} << options.axis;
  }
  const auto in_full = [&](std::span<const float> numbers, const float& otherwise) {
    const float* first = numbers.empty() ? &otherwise : numbers.data();
    if (count == 1 || numbers.size() == count) return first;
    repeated_.assign(count, *first);
    return static_cast<const float*>(repeated_.data());
  };
  coefficients[Conversion::kScale] = {in_full(options.scales, kOne), in_full(options.biases, kZero),
                                      nullptr, count > 1 ? 0 : Coefficients::kShared};
  grids[Conversion::kScale] = {options.axis, 1, nullptr};
}

}  // namespace tb
