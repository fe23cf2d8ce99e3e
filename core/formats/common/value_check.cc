#include "core/formats/common/value_check.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "core/kernels/convert/casts.h"
#include "core/kernels/convert/small_float.h"
#include "core/kernels/copy.h"
#include "core/kernels/simd/float_environment.h"

namespace tb {
namespace {

using Family = ElementType::Family;

constexpr std::string_view kKeepIt = "save it as a wider type, keep its own (keep_dtype)";

bool is_whole(const ElementType& type) { return type.is_integer() || type.family == Family::kBool; }

IntegerRange whole_range(const ElementType& type) {
  return type.family == Family::kBool ? IntegerRange{0, 1} : integer_range(type);
}

// What the values are compared as. It holds each of them exactly.
const ElementType& wide_type(const ElementType& type, bool is_quantized = false) {
  if (type.family == Family::kComplex) return element_type(TB_COMPLEX128);
  if (is_quantized || !is_whole(type)) return element_type(TB_FLOAT64);
  return element_type(type.id == TB_UINT64 ? TB_UINT64 : TB_INT64);
}

// Whether no value could be spoiled, where that is plain from the types.
bool holds_every_value(const ElementType& type, const ElementType& from) {
  if (type.id == from.id) return true;
  if (from.is_block()) return false;
  if (type.id == TB_FLOAT32) return from.bits <= 16;
  if (type.id == TB_FLOAT64) return from.bits <= 32;
  if (!is_whole(type) || !is_whole(from)) return false;
  return whole_range(type).lowest <= whole_range(from).lowest &&
         whole_range(type).highest >= whole_range(from).highest;
}

// What one quick pass over converted floats shows.
struct Glance {
  bool is_finite, is_zero;
};

// Magnitudes are signed because SSE2 has a maximum only for signed 16-bit numbers.
template <class Code>
Glance glance_at(const Tensor& piece, Code largest_finite) {
  Code largest = 0;
  for (const Code code :
       std::span(reinterpret_cast<const Code*>(piece.data()), piece.byte_size() / sizeof(Code))) {
    largest = std::max<Code>(largest, code & std::numeric_limits<Code>::max());
  }
  return {largest <= largest_finite, largest == 0};
}

// Nothing for a type whose codes do not show an overflow in their magnitude.
std::optional<Glance> glance_at(const Tensor& piece) {
  const ElementType& type = piece.type();
  if (type.id == TB_BFLOAT16) return glance_at<int16_t>(piece, 0x7F7F);
  if (type.id == TB_FLOAT16) return glance_at<int16_t>(piece, 0x7BFF);
  if (type.id == TB_FLOAT32 || type.id == TB_COMPLEX64) {
    return glance_at<int32_t>(piece, 0x7F7F'FFFF);
  }
  if (type.family != Family::kFloat || type.bits != 8 || type.id == TB_FLOAT8_E8M0FNU) {
    return std::nullopt;
  }
  const FloatFormat format = small_float(type).format;
  Glance glance = glance_at<int8_t>(piece, static_cast<int8_t>(format.largest));
  if (format.nan == format.sign) {
    glance.is_finite = !std::memchr(piece.data(), format.nan, piece.byte_size());
  }
  return glance;
}

std::string text_of(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%.9g", value);
  return text;
}
std::string text_of(std::integral auto value) { return concat(value); }

// Whether `saved` is `given`, or else a float that was only rounded.
template <class Given, class Saved>
bool survives(Given given, Saved saved, const ElementType& type) {
  if constexpr (std::integral<Given> && std::integral<Saved>) {
    return std::cmp_equal(given, saved);
  } else if constexpr (std::integral<Given>) {
    // The largest integers round up to this, which is none of them.
    constexpr auto kEnd = static_cast<double>(std::numeric_limits<Given>::max());
    return saved == static_cast<double>(given) && saved < kEnd &&
           static_cast<Given>(saved) == given;
  } else if constexpr (std::integral<Saved>) {
    const IntegerRange range = whole_range(type);
    const auto lowest = static_cast<double>(range.lowest);
    const double end = 2 * static_cast<double>((range.highest >> 1) + 1);
    return given < end && (given >= lowest || (type.id != TB_BOOL && given > lowest - 1));
  } else {
    if (!std::isfinite(given)) return std::isnan(given) ? std::isnan(saved) : saved == given;
    // It has neither infinity nor NaN, so what rounds past 6 stays 6.
    return type.id == TB_FLOAT4_E2M1FN ? std::abs(given) < 7 : std::isfinite(saved);
  }
}

template <class Visit>
void with_value_type(const ElementType& wide, Visit visit) {
  if (wide.id == TB_INT64) return visit(int64_t{});
  if (wide.id == TB_UINT64) return visit(uint64_t{});
  visit(double{});
}

Ref<Tensor> widened(const Tensor& tensor, int64_t first, int64_t count) {
  const ElementType& type = wide_type(tensor.type(), tensor.quantization());
  Ref<Tensor> wide = Tensor::allocate(Thread::current(), {&type, {&count, 1}});
  copy_range(*wide, tensor, first, {});
  return wide;
}

std::string range_of(const ElementType& type) {
  if (is_whole(type)) return concat(whole_range(type).lowest, " to ", whole_range(type).highest);
  const bool is_complex = type.family == Family::kComplex;
  const FiniteRange range =
      finite_range(is_complex ? element_type(type.bits == 64 ? TB_FLOAT32 : TB_FLOAT64) : type);
  return concat(text_of(range.lowest), " to ", text_of(range.highest));
}

}  // namespace

ValueCheck::ValueCheck(const ElementType& type, const ElementType& from, const Tensor& source,
                       bool saturates)
    : type_(type), source_(source) {
  const bool may_spoil = source.quantization() || !holds_every_value(type, from);
  checks_range_ = may_spoil && !saturates;
  // Clamping can itself turn every number into an unsigned 0.
  seeks_nonzero_ = may_spoil && !(saturates && is_whole(type));
}

void ValueCheck::inspect(const Tensor& piece, Origin origin, int64_t first) {
  if (!checks_range_ && !seeks_nonzero_) return;
  const bool has_integers = is_whole(wide_type(source_.type(), source_.quantization()));
  if (const std::optional<Glance> glance = has_integers ? std::nullopt : glance_at(piece)) {
    seeks_nonzero_ &= glance->is_zero;
    if ((glance->is_finite || !checks_range_) && !seeks_nonzero_) return;
  }
  compare(piece, origin, first);
}

void ValueCheck::compare(const Tensor& piece, Origin origin, int64_t first) {
  // Whole bytes and blocks of every type.
  constexpr int64_t kValuesAtATime = 8192;
  const DefaultFloatEnvironment environment;
  for (int64_t done = 0; done < piece.count(); done += kValuesAtATime) {
    const int64_t count = std::min(kValuesAtATime, piece.count() - done);
    const Ref<Tensor> given = widened(origin.tensor, origin.first + done, count);
    const Ref<Tensor> saved = widened(piece, done, count);
    with_value_type(given->type(), [&]<class Given>(Given) {
      with_value_type(saved->type(), [&]<class Saved>(Saved) {
        compare_as<Given, Saved>(*given, *saved, first + done);
      });
    });
  }
}

template <class Given, class Saved>
[[gnu::noinline]] void ValueCheck::compare_as(const Tensor& given, const Tensor& saved,
                                              int64_t first) {
  const std::span values(reinterpret_cast<const Given*>(given.data()), given.byte_size() / 8);
  const auto* results = reinterpret_cast<const Saved*>(saved.data());
  // From real to complex, every other result is an imaginary 0.
  const int64_t step = saved.byte_size() / given.byte_size();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const Saved result = results[i * step];
    if (checks_range_ && !survives(values[i], result, type_)) {
      const bool is_only_rounded =
          std::integral<Given> && !std::integral<Saved> && survives(1.0 * values[i], result, type_);
      refuse(first + i / (given.type().bytes() / 8), text_of(values[i]), !is_only_rounded);
    }
    if (!seeks_nonzero_) continue;
    seeks_nonzero_ = result == 0;
    if (values[i] != 0 && lost_value_.empty()) lost_value_ = text_of(values[i]);
  }
}

void ValueCheck::refuse(int64_t position, const std::string& value, bool is_too_large) const {
  AxisList index(source_.dims());
  for (size_t axis = index.size(); axis-- > 0; position /= source_.dims()[axis]) {
    index[axis] = position % source_.dims()[axis];
  }
  fail(TB_CODE_OUT_OF_RANGE, "its value at ", Ints(index), " is ", value, ", which ", type_.name,
       " cannot hold", is_too_large ? concat(" (its range is ", range_of(type_), ")") : " exactly",
       "; ", kKeepIt, ", or accept the nearest value (saturate)");
}

void ValueCheck::finish() const {
  if (!seeks_nonzero_ || lost_value_.empty()) return;
  fail(TB_CODE_OUT_OF_RANGE, "all its values, such as ", lost_value_, ", would become zeros in ",
       type_.name, "; ", kKeepIt, ", or scale it first");
}

}  // namespace tb
