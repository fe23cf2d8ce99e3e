#include "core/kernels/convert/conversion.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/kernels/convert/affine.h"
#include "core/kernels/convert/casts.h"
#include "core/kernels/convert/small_float.h"
#include "core/kernels/simd/streaming.h"

namespace tb {
namespace {

using Family = ElementType::Family;

// Values pass between kernels in blocks that stay in the first-level cache.
constexpr size_t kBlock = 512;

const ElementType& float32() { return element_type(TB_FLOAT32); }

bool is_small_float(const ElementType& type) {
  return type.family == Family::kFloat && type.bits < 32;
}

const ElementType& real_part(const ElementType& type) {
  if (type.id == TB_COMPLEX64) return float32();
  return type.id == TB_COMPLEX128 ? element_type(TB_FLOAT64) : type;
}

// Each of these calls `pick` with a value of the C++ type that holds an unpacked `type`.

template <class Pick>
Kernel* for_unsigned(const ElementType& type, Pick pick) {
  if (type.bits <= 8) return pick(uint8_t{});
  if (type.bits == 16) return pick(uint16_t{});
  return type.bits == 32 ? pick(uint32_t{}) : pick(uint64_t{});
}

template <class Pick>
Kernel* for_integer(const ElementType& type, Pick pick) {
  if (type.family != Family::kSigned) return for_unsigned(type, pick);
  return for_unsigned(type, [&]<class T>(T) { return pick(std::make_signed_t<T>{}); });
}

template <class Pick>
Kernel* for_float(const ElementType& type, Pick pick) {
  return type.bits == 64 ? pick(double{}) : pick(float{});
}

template <class To>
Kernel* cast_from(const ElementType& from) {
  const auto pick = []<class From>(From) -> Kernel* { return cast<From, To>; };
  if constexpr (std::is_floating_point_v<To>) {
    if (from.family == Family::kFloat) return for_float(from, pick);
  }
  return for_integer(from, pick);
}

Kernel* quantizer(const ElementType& type) {
  return for_unsigned(type, []<class To>(To) -> Kernel* {
    if constexpr (sizeof(To) <= 2) {
      return quantize_narrow<To>;
    } else {
      return quantize_wide<To>;
    }
  });
}

}  // namespace

Conversion::Conversion(const ElementType& to, const ElementType& from, const Rules& rules,
                       const VectorKernels& vector)
    : current_(&real_part(from)), vector_(&vector), ties_away_(rules.ties_away) {
  const bool is_staged = rules.dequantizes || rules.scales || rules.quantizes;
  if (to.id == from.id && !is_staged) return;
  if (from.family == Family::kComplex) {
    if (to.family != Family::kComplex || is_staged) {
      fail_argument("cannot convert ", from.name, " to ", is_staged ? "float32" : to.name,
                    ": the imaginary part would be lost");
    }
    values_per_element_ = 2;
  }
  if (is_staged) {
    add_staged(real_part(to), rules);
  } else {
    add_plain(real_part(to), rules.saturate);
    if (!rules.saturate) strided_ = find_strided_cast(to, from);
  }
  if (to.family == Family::kComplex && from.family != Family::kComplex) {
    adds_imaginary_part_ = true;
    const bool is_narrow = to.id == TB_COMPLEX64;
    add(to, to, is_narrow ? add_imaginary_zero<float> : add_imaginary_zero<double>,
        is_narrow ? vector.add_imaginary_zero_float32 : nullptr);
  }
}

void Conversion::add(const ElementType& to, const ElementType& type, Kernel* portable,
                     Kernel* vector, Stage stage) {
  steps_[step_count_++] = {portable,
                           vector,
                           &type,
                           static_cast<uint8_t>(unpacked_bytes(*current_)),
                           static_cast<uint8_t>(unpacked_bytes(to)),
                           stage};
  current_ = &to;
  is_simple_cast_ = false;
}

void Conversion::add_cast(const ElementType& to, Kernel* portable) {
  const bool rounds_to_integer = current_->family == Family::kFloat && to.family != Family::kFloat;
  add(to, to, portable, vector_->find_cast(to, *current_));
  is_simple_cast_ =
      step_count_ == 1 && !rounds_to_integer && steps_[0].from_bytes * 4 >= steps_[0].to_bytes;
}

void Conversion::add_plain(const ElementType& to, bool saturate) {
  if (current_->family == Family::kBool && to.bits > 8 && !is_small_float(to)) {
    const auto pick = []<class To>(To) -> Kernel* { return is_nonzero<uint8_t, To>; };
    return add_cast(to, to.family == Family::kFloat ? for_float(to, pick) : for_unsigned(to, pick));
  }
  add_decoding();
  if (to.family == Family::kBool) return add_to_bool();
  if (to.family == Family::kFloat) return add_to_float(to, saturate);
  add_to_integer(to, saturate);
}

void Conversion::add_staged(const ElementType& to, const Rules& rules) {
  const ElementType& working = rules.scales_in_float64 ? element_type(TB_FLOAT64) : float32();
  if (rules.dequantizes) {
    if (rules.has_far_zero_points) add_to_integer(element_type(TB_INT64), false);
    const ElementType& from = *current_;
    add(float32(), from,
        for_integer(from, []<class From>(From) -> Kernel* { return dequantize_integer<From>; }),
        vector_->find_dequantizer(from), kDequantize);
  }
  add_plain(working, false);
  if (rules.scales_in_float64) {
    add(working, working, scale_and_bias_wide, nullptr, kScale);
  } else if (rules.scales) {
    add(working, working, scale_and_bias, vector_->scale_and_bias, kScale);
  }
  if (!rules.quantizes) return add_plain(to, rules.saturate);
  add_plain(float32(), false);
  add(to, to, quantizer(to), vector_->find_quantizer(to), kQuantize);
}

// Leaves an integer, float32 or float64, which is what the steps below start from.
void Conversion::add_decoding() {
  const ElementType& from = *current_;
  if (from.family == Family::kBool) add_to_bool();
  if (is_small_float(from)) {
    const SmallFloat& codec = small_float(from);
    add(float32(), from, codec.decode, vector_->find_decoder(codec));
  }
}

void Conversion::add_to_bool() {
  const ElementType& from = *current_;
  const auto pick = []<class From>(From) -> Kernel* { return is_nonzero<From>; };
  add(element_type(TB_UINT8), from,
      from.family == Family::kFloat ? for_float(from, pick) : for_unsigned(from, pick),
      vector_->find_is_nonzero(from));
}

void Conversion::add_to_integer(const ElementType& to, bool saturate) {
  const ElementType& from = *current_;
  if (from.family == Family::kFloat) {
    const auto pick = [&]<class Float>(Float) {
      return for_integer(to, []<class To>(To) -> Kernel* { return round_toward_zero<Float, To>; });
    };
    return add_cast(to, for_float(from, pick));
  }
  if (saturate) {
    if (from.bits < 64) add_cast(element_type(TB_INT64), cast_from<int64_t>(from));
    add(*current_, to, from.id == TB_UINT64 ? clamp_integer<uint64_t> : clamp_integer<int64_t>);
  }
  if (unpacked_bytes(to) == unpacked_bytes(*current_)) return;
  add_cast(
      to, for_unsigned(to, [&]<class To>(To) {
        return for_integer(*current_, []<class From>(From) -> Kernel* {
          // The sign matters only to a wider type.
          return cast<
              std::conditional_t<sizeof(From) < sizeof(To), From, std::make_unsigned_t<From>>, To>;
        });
      }));
}

void Conversion::add_to_float(const ElementType& to, bool saturate) {
  if (is_small_float(to)) {
    add_exact_enough_for_small_float();
  } else if (to.id != current_->id) {
    add_cast(to, to.bits == 64 ? cast_from<double>(*current_) : cast_from<float>(*current_));
  }
  if (saturate && to.bits == 64) add(to, to, clamp_float<double>);
  if (saturate && to.bits < 64) {
    add(float32(), to, clamp_float<float>, vector_->clamp_float32);
  }
  if (is_small_float(to)) {
    const SmallFloat& codec = small_float(to);
    add(to, to, codec.encode, vector_->find_encoder(codec));
  }
}

// Leaves float32 that is exact or rounded to odd, so that the encoder's rounding is the only one.
void Conversion::add_exact_enough_for_small_float() {
  const ElementType &from = *current_, &float64 = element_type(TB_FLOAT64);
  if (from.id == TB_FLOAT32) return;
  if (from.bits <= 16) return add_cast(float32(), cast_from<float>(from));
  if (from.bits == 32) add_cast(float64, cast_from<double>(from));
  if (from.id == TB_INT64) add(float64, from, round_to_odd_float64<int64_t>);
  if (from.id == TB_UINT64) add(float64, from, round_to_odd_float64<uint64_t>);
  add(float32(), from, round_to_odd_float32, vector_->round_to_odd_float32);
}

bool Conversion::is_vectorized() const {
  return std::ranges::all_of(std::span(steps_).first(step_count_), &Step::vector);
}

StridedCast* Conversion::strided_cast(int64_t to_stride, int64_t from_stride) const {
  if (!strided_ || is_empty()) return nullptr;
  if (to_stride != 1 || from_stride == 0) return strided_;
  // Narrow values are gathered by vectors if they lie close, and one by one at little cost if not.
  const bool is_wide = values_per_element_ * steps_[0].from_bytes >= 8 ||
                       values_per_element_ * steps_[step_count_ - 1].to_bytes >= 8;
  if (from_stride == 1) return adds_imaginary_part_ && step_count_ > 1 ? strided_ : nullptr;
  const bool lies_close = from_stride >= -1 && from_stride <= 2;
  return lies_close && !is_wide && is_vectorized() ? nullptr : strided_;
}

void Conversion::run_simple_cast(const std::byte* from, std::byte* to, size_t count) const {
  steps_[0].portable(from, to, count * values_per_element_, {*steps_[0].type});
}

void Conversion::run(const std::byte* from, std::byte* to, size_t count,
                     const StageCoefficients& coefficients, bool stream) const {
  const Step& last = steps_[step_count_ - 1];
  if (StridedCast* const cast = strided_cast(1, 1))
    return cast(to, last.to_bytes, from, steps_[0].from_bytes, static_cast<int64_t>(count));
  count *= values_per_element_;
  size_t head = stream && last.vector ? values_before_streaming(to, count, last.to_bytes) : count;
  // Values that share coefficients must stay in whole groups.
  const auto is_split = [&](const Coefficients& stage) {
    return stage.shift != 0 && stage.shift != Coefficients::kShared &&
           head % Coefficients::kGroup != 0;
  };
  if (head < count && std::ranges::any_of(coefficients, is_split)) {
    head = reinterpret_cast<uintptr_t>(to) % 16 == 0 ? 0 : count;
  }
  // A store that straddles two lines costs as much as two.
  constexpr size_t kLongRun = 1024;
  if (head == count && count >= kLongRun && is_simple_cast_) {
    const size_t skew = values_before_streaming(to, count, last.to_bytes);
    if (skew < count) {
      last.portable(from, to, skew, {*last.type});
      return run_part(from, to, skew, count, coefficients, false);
    }
  }
  if (head > 0) run_part(from, to, 0, head, coefficients, false);
  if (head < count) run_part(from, to, head, count, coefficients, true);
}

// Converts the values in [first, end).
void Conversion::run_part(const std::byte* from, std::byte* to, size_t first, size_t end,
                          const StageCoefficients& coefficients, bool stream) const {
  alignas(64) std::byte blocks[2][kBlock * sizeof(int64_t)];
  const int last = step_count_ - 1;
  for (size_t count = 0; first < end; first += count) {
    count = last == 0 ? end - first : std::min(kBlock, end - first);
    const std::byte* in = from + first * steps_[0].from_bytes;
    for (int i = 0; i <= last; ++i) {
      const Step& step = steps_[i];
      std::byte* out = i == last ? to + first * step.to_bytes : blocks[i % 2];
      Setting setting{
          *step.type,   coefficients.data() + step.stage, first, ties_away_, stream && i == last,
          step.portable};
      const size_t grouped = step.vector ? vector_->whole_granules(count) : 0;
      if (grouped > 0) step.vector(in, out, grouped, setting);
      const bool is_uniform =
          step.stage == kStageCount || coefficients[step.stage].shift == Coefficients::kShared;
      if (grouped < count && grouped > 0 && in != out && is_uniform && !setting.stream) {
        // The last granule steps back to overlap the one before.
        const size_t back = count - vector_->granule;
        step.vector(in + back * step.from_bytes, out + back * step.to_bytes, vector_->granule,
                    setting);
      } else if (grouped < count) {
        setting.first += grouped;
        step.portable(in + grouped * step.from_bytes, out + grouped * step.to_bytes,
                      count - grouped, setting);
      }
      in = out;
    }
  }
}

}  // namespace tb
