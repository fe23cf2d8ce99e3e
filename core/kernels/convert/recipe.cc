#include "core/kernels/convert/recipe.h"

#include <algorithm>

#include "core/kernels/convert/dequantize.h"
#include "core/kernels/simd/float_environment.h"
#include "core/kernels/simd/isa.h"

namespace tb {
namespace {

void check_axis(const CopyOptions& options, Ints dims) {
  if (options.axis < 0 || options.axis >= std::ssize(dims)) {
    fail_argument("the options' axis is ", options.axis, ", but the rank is ", dims.size());
  }
  for (const Numbers& numbers : {options.scales, options.biases}) {
    if (numbers.size() > 1 && std::ssize(numbers) != dims[options.axis]) {
      fail_argument("the options' count is ", numbers.size(), ", but must be 1, or ",
                    dims[options.axis], " for axis ", options.axis, " of ", dims);
    }
  }
}

bool is_scaled(const CopyOptions& options) {
  return !options.scales.empty() || !options.biases.empty();
}

// A quantized tensor's values are float32's.
bool exceeds_float32(const ElementType& type, const Quantization* quantization) {
  if (quantization || type.is_block()) return false;
  return type.is_integer() ? type.bits >= 32 : type.id == TB_FLOAT64 || type.id == TB_COMPLEX128;
}

bool scales_in_float64(const ElementType& to, const Quantization* to_quantization,
                       const Tensor& from, const CopyOptions& options) {
  return is_scaled(options) && (exceeds_float32(to, to_quantization) ||
                                exceeds_float32(from.type(), from.quantization()));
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
  if (to_quantization && !options.is_zero) to_quantization->check_invertible();
  const Conversion::Rules rules{
      .saturate = options.saturate,
      .ties_away = options.ties_away,
      .dequantizes = from_quantization != nullptr,
      .scales = is_scaled(options),
      .quantizes = to_quantization != nullptr,
      .scales_in_float64 = scales_in_float64(to, to_quantization, from, options),
      .has_far_zero_points = from_quantization && from_quantization->has_far_zero_points()};
  return {to, type.is_block() ? element_type(TB_FLOAT32) : type, rules, chosen_kernels()};
}

}  // namespace

Recipe::Recipe(const ElementType& to, const Quantization* to_quantization, const Tensor& from,
               const CopyOptions& options)
    : conversion(conversion_for(to, to_quantization, from, options)),
      max_threads(options.max_threads) {
  if (conversion.is_empty()) return;
  if (from.quantization())
    add_quantization(Conversion::kDequantize, *from.quantization(), from.rank());
  if (is_scaled(options)) {
    add_scale_and_bias(options, from.dims(), scales_in_float64(to, to_quantization, from, options));
  }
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

void Recipe::add_scale_and_bias(const CopyOptions& options, Ints dims, bool in_float64) {
  const size_t count = std::max(options.scales.size(), options.biases.size());
  if (count > 1) {
    check_axis(options, dims);
    varying_axes |= uint64_t{1} << options.axis;
  }
  Coefficients& numbers = coefficients[Conversion::kScale];
  numbers.shift = count > 1 ? 0 : Coefficients::kShared;
  const DefaultFloatEnvironment environment;
  if (in_float64) {
    wide_.resize(count);
    for (size_t i = 0; i < count; ++i)
      wide_[i] = {options.scales.at(i, 1.0), options.biases.at(i, 0.0)};
    numbers.wide = wide_.data();
  } else {
    narrow_.resize(2 * count);
    for (size_t i = 0; i < count; ++i) {
      narrow_[i] = options.scales.at(i, 1.0F);
      narrow_[count + i] = options.biases.at(i, 0.0F);
    }
    numbers.scales = narrow_.data();
    numbers.biases = &narrow_[count];
  }
  grids[Conversion::kScale] = {options.axis, 1, nullptr};
}

}  // namespace tb
