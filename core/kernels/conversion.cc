#include "core/kernels/conversion.h"

#include <algorithm>
#include <cstdint>

#include "core/kernels/casts.h"
#include "core/kernels/small_float.h"

namespace tb {
namespace {

using Family = ElementType::Family;

// Values pass between kernels in blocks that stay in the first-level cache.
constexpr size_t kBlock = 256;

bool is_small_float(const ElementType& type) {
  return type.family == Family::kFloat && type.bits < 32;
}

const ElementType& real_part(const ElementType& type) {
  if (type.id == TB_COMPLEX64) return element_type(TB_FLOAT32);
  return element_type(type.id == TB_COMPLEX128 ? TB_FLOAT64 : type.id);
}

struct Codec {
  Kernel *decode, *encode;
};

Codec small_float_codec(const ElementType& type, Isa isa) {
  if constexpr (kHasVectorCode) {
    if (isa == kVectorIsa && type.id == TB_FLOAT16)
      return {vector::decode_float16, vector::encode_float16};
    if (isa == kVectorIsa && type.id == TB_BFLOAT16)
      return {vector::decode_bfloat16, vector::encode_bfloat16};
  }
  if (type.id == TB_FLOAT16) return {decode_float16, encode_float16};
  if (type.id == TB_BFLOAT16) return {decode_bfloat16, encode_bfloat16};
  return {decode_minifloat, type.id == TB_FLOAT8_E8M0FNU ? encode_e8m0 : encode_minifloat};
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

}  // namespace

Conversion::Conversion(const ElementType& to, const ElementType& from, bool saturate, Isa isa) {
  if (to.id == from.id) return;
  if (from.family == Family::kComplex) {
    if (to.family != Family::kComplex) {
      fail_argument("cannot convert ", from.name, " to ", to.name,
                    ": the imaginary part would be lost");
    }
    values_per_element_ = 2;
  }
  from_bytes_ = unpacked_bytes(from) / values_per_element_;
  to_bytes_ = unpacked_bytes(to) / values_per_element_;

  const ElementType* source = &real_part(from);
  if (is_small_float(from)) {
    add(small_float_codec(from, isa).decode, from);
    source = &element_type(TB_FLOAT32);
  } else if (from.family == Family::kBool) {
    source = &element_type(TB_UINT8);
    add_to_bool(*source);
  }

  if (to.family == Family::kBool) {
    add_to_bool(*source);
  } else if (to.family == Family::kSigned || to.family == Family::kUnsigned) {
    add_to_integer(to, *source, saturate);
  } else {
    add_to_float(real_part(to), *source, saturate, isa);
    if (to.family == Family::kComplex && from.family != Family::kComplex) {
      add(to.id == TB_COMPLEX64 ? add_imaginary_zero<float> : add_imaginary_zero<double>, to);
    }
  }
}

void Conversion::add_to_bool(const ElementType& from) {
  const auto pick = []<class From>(From) -> Kernel* { return is_nonzero<From>; };
  add(from.family == Family::kFloat ? for_float(from, pick) : for_unsigned(from, pick), from);
}

void Conversion::add_to_integer(const ElementType& to, const ElementType& from, bool saturate) {
  if (from.family == Family::kFloat) {
    const auto pick = [&]<class Float>(Float) {
      return for_integer(to, []<class To>(To) -> Kernel* { return round_toward_zero<Float, To>; });
    };
    return add(for_float(from, pick), to);
  }
  if (!saturate && unpacked_bytes(to) == unpacked_bytes(from)) return;
  if (from.bits < 64) add(cast_from<int64_t>(from), from);
  if (saturate) add(from.id == TB_UINT64 ? clamp_integer<uint64_t> : clamp_integer<int64_t>, to);
  if (to.bits < 64) {
    add(for_unsigned(to, []<class To>(To) -> Kernel* { return cast<int64_t, To>; }), to);
  }
}

void Conversion::add_to_float(const ElementType& to, const ElementType& from, bool saturate,
                              Isa isa) {
  if (is_small_float(to)) {
    add_exact_enough_for_small_float(from);
  } else if (to.id != from.id) {
    add(to.bits == 64 ? cast_from<double>(from) : cast_from<float>(from), from);
  }
  if (saturate) add(to.bits == 64 ? clamp_float<double> : clamp_float<float>, to);
  if (is_small_float(to)) add(small_float_codec(to, isa).encode, to);
}

// Leaves float32 that is exact or rounded to odd, so that the encoder's rounding is the only one.
void Conversion::add_exact_enough_for_small_float(const ElementType& from) {
  if (from.id == TB_FLOAT32) return;
  if (from.bits <= 16) return add(cast_from<float>(from), from);
  if (from.bits == 32) add(cast_from<double>(from), from);
  if (from.id == TB_INT64) add(round_to_odd_float64<int64_t>, from);
  if (from.id == TB_UINT64) add(round_to_odd_float64<uint64_t>, from);
  add(round_to_odd_float32, from);
}

bool Conversion::uses(Kernel* kernel) const {
  return std::ranges::find(steps_, kernel, &Step::kernel) != steps_.end();
}

void Conversion::run(const std::byte* from, std::byte* to, size_t count) const {
  count *= values_per_element_;
  const int last = step_count_ - 1;
  if (last == 0) return steps_[0].kernel(from, to, count, *steps_[0].type);

  alignas(64) std::byte blocks[2][kBlock * sizeof(int64_t)];
  for (size_t done = 0; done < count; done += kBlock) {
    const std::byte* in = from + done * from_bytes_;
    for (int i = 0; i <= last; ++i) {
      std::byte* out = i == last ? to + done * to_bytes_ : blocks[i % 2];
      steps_[i].kernel(in, out, std::min(kBlock, count - done), *steps_[i].type);
      in = out;
    }
  }
}

}  // namespace tb
