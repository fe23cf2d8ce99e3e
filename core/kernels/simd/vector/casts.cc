#include "core/kernels/convert/small_float.h"
#include "core/kernels/simd/vector/batch.h"

namespace tb::vector::TB_ISA {
namespace {

template <class From>
void integer_to_float32(const std::byte* from, std::byte* to, size_t count,
                        const Setting& setting) {
  for_each_batch<From, float>(from, to, count, setting, [](auto batch) {
    batch.put([&](size_t i) { return hn::ConvertTo(kAll<float>, batch.widened(i)); });
  });
}

// To twice the width.
template <class From, class To>
void promote(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  for_each_batch<From, To>(from, to, count, setting, [](auto batch) {
    const hn::Half<hn::ScalableTag<From>> half;
    batch.put([&](size_t i) {
      return hn::PromoteTo(kAll<To>, load(half, batch.from + i * kVectorBytes / 2));
    });
  });
}

template <class From>
void integer_to_int32(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  for_each_batch<From, int32_t>(from, to, count, setting, [](auto batch) {
    batch.put([&](size_t i) { return batch.widened(i); });
  });
}

template <class Unsigned>
void low_bits_of_int32(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  for_each_batch<int32_t, Unsigned>(from, to, count, setting, [](auto batch) {
    const auto quarter = [&](size_t i) {
      return hn::And(batch.whole(i), splat<int32_t>(static_cast<Unsigned>(-1)));
    };
    batch.put([&](size_t i) { return narrow<Unsigned>(i, quarter); });
  });
}

void low_half_of_int64(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  for_each_batch<int64_t, int32_t>(from, to, count, setting, [](auto batch) {
    batch.put([&](size_t i) {
      return hn::ConcatEven(kAll<int32_t>, as<int32_t>(batch.whole(2 * i + 1)),
                            as<int32_t>(batch.whole(2 * i)));
    });
  });
}

void float64_to_float32(const std::byte* from, std::byte* to, size_t count,
                        const Setting& setting) {
  for_each_batch<double, float>(from, to, count, setting, [](auto batch) {
    const hn::Half<hn::ScalableTag<float>> half;
    batch.put([&](size_t i) {
      return hn::Combine(kAll<float>, hn::DemoteTo(half, batch.whole(2 * i + 1)),
                         hn::DemoteTo(half, batch.whole(2 * i)));
    });
  });
}

// For what the compiler vectorizes well by itself.
template <class From, class To, class Function>
HWY_INLINE void map_batches(const std::byte* from, std::byte* to, size_t count,
                            const Setting& setting, Function function) {
  for_each_batch<From, To>(from, to, count, setting, [&](auto batch) {
    alignas(kVectorBytes) To values[kVectorBytes];
    for (size_t i = 0; i < kVectorBytes; ++i) {
      From value;
      __builtin_memcpy(&value, batch.from + i * sizeof value, sizeof value);
      values[i] = function(value);
    }
    batch.put([&](size_t i) {
      return load(kAll<uint8_t>, reinterpret_cast<std::byte*>(values) + i * kVectorBytes);
    });
  });
}

template <class From, class To>
HWY_FLATTEN void plain_cast(const std::byte* from, std::byte* to, size_t count,
                            const Setting& setting) {
  map_batches<From, To>(from, to, count, setting,
                        [](From value) { return static_cast<To>(value); });
}

template <class From>
HWY_FLATTEN void is_nonzero(const std::byte* from, std::byte* to, size_t count,
                            const Setting& setting) {
  map_batches<From, uint8_t>(from, to, count, setting,
                             [](From value) -> uint8_t { return value != 0; });
}

// A quarter of a batch of floats or doubles, each passed through `prepare`, rounded toward zero.
template <class From, class To, class Prepare>
HWY_INLINE Ints truncated(Batch<From, To> batch, size_t quarter, Prepare prepare) {
  if constexpr (sizeof(From) == 4) {
    return hn::ConvertTo(kAll<int32_t>, prepare(batch.whole(quarter)));
  } else {
    const hn::Half<hn::ScalableTag<int32_t>> half;
    return hn::Combine(kAll<int32_t>, hn::DemoteTo(half, prepare(batch.whole(2 * quarter + 1))),
                       hn::DemoteTo(half, prepare(batch.whole(2 * quarter))));
  }
}

template <class From, class To>
HWY_FLATTEN void float_to_integer(const std::byte* from, std::byte* to, size_t count,
                                  const Setting& setting) {
  // For int32 a float's upper limit rounds up, and Highway's conversion saturates.
  const Limits limits(setting.type);
  const auto lowest = splat(static_cast<From>(limits.lowest)),
             highest = splat(static_cast<From>(limits.highest));
  const auto clamp = [&](auto values) {
    return hn::Clamp(hn::IfThenElseZero(hn::Eq(values, values), values), lowest, highest);
  };
  for_each_batch<From, To>(from, to, count, setting, [&](auto batch) {
    batch.put([&](size_t i) {
      return narrow<To>(i, [&](size_t quarter) { return truncated(batch, quarter, clamp); });
    });
  });
}

// To a type beyond int32's range, through int32 as long as the values are within that.
template <class From, class To>
HWY_FLATTEN void float_to_wide_integer(const std::byte* from, std::byte* to, size_t count,
                                       const Setting& setting) {
  const Ints lowest =
      splat<int32_t>(setting.type.family == ElementType::Family::kSigned ? INT32_MIN : 0);
  const auto is_unusual = [](auto batch) {
    const auto fits = [&](size_t i) {
      return hn::Lt(hn::Abs(batch.whole(i)), splat<From>(0x1p31));
    };
    auto all = fits(0);
    for (size_t i = 1; i < sizeof(From); ++i) all = hn::And(all, fits(i));
    return !hn::AllTrue(kAll<From>, all);
  };
  for_each_usual_batch<From, To>(from, to, count, setting, is_unusual, [&](auto batch) {
    const auto quarter = [&](size_t i) {
      return hn::Max(truncated(batch, i, [](auto values) { return values; }), lowest);
    };
    batch.put([&](size_t i) {
      if constexpr (sizeof(To) == 4) {
        return quarter(i);
      } else {
        const hn::Half<hn::ScalableTag<int32_t>> half;
        return hn::PromoteTo(kAll<int64_t>, i % 2 == 0 ? hn::LowerHalf(half, quarter(i / 2))
                                                       : hn::UpperHalf(half, quarter(i / 2)));
      }
    });
  });
}

template <class From>
Kernel* find_float_to_integer(const ElementType& to) {
  if (to.bits == 64) return float_to_wide_integer<From, int64_t>;
  if (to.bits == 32)
    return to.id == TB_INT32 ? float_to_integer<From, int32_t>
                             : float_to_wide_integer<From, int32_t>;
  return for_short_integer(to, []<class To>(To) -> Kernel* { return float_to_integer<From, To>; });
}

// The widths differ.
Kernel* find_integer_cast(const ElementType& to, const ElementType& from) {
  const bool is_signed = from.family == ElementType::Family::kSigned;
  if (to.bits == 64) {
    if (from.bits == 32) return is_signed ? promote<int32_t, int64_t> : promote<uint32_t, uint64_t>;
    return for_short_integer(from, []<class T>(T) -> Kernel* { return plain_cast<T, int64_t>; });
  }
  if (to.bits == 32) {
    if (from.bits == 64) return low_half_of_int64;
    return for_short_integer(from, []<class T>(T) -> Kernel* { return integer_to_int32<T>; });
  }
  if (from.bits == 64)
    return to.bits == 16 ? plain_cast<uint64_t, uint16_t> : plain_cast<uint64_t, uint8_t>;
  if (from.bits == 32)
    return to.bits == 16 ? low_bits_of_int32<uint16_t> : low_bits_of_int32<uint8_t>;
  if (from.bits == 16) return plain_cast<uint16_t, uint8_t>;
  return is_signed ? promote<int8_t, int16_t> : promote<uint8_t, uint16_t>;
}

// AVX2 has no conversion from 64-bit integers, nor NEON one to float32.
template <class To>
Kernel* find_wide_integer_to_float(const ElementType& from) {
  if (from.id == TB_UINT32) return plain_cast<uint32_t, To>;
  if constexpr (kVectorBytes == 64)
    return from.id == TB_INT64 ? plain_cast<int64_t, To> : plain_cast<uint64_t, To>;
  return nullptr;
}

}  // namespace

Kernel* find_cast(const ElementType& to, const ElementType& from) {
  if (to.family != ElementType::Family::kFloat) {
    if (from.id == TB_FLOAT32) return find_float_to_integer<float>(to);
    return from.id == TB_FLOAT64 ? find_float_to_integer<double>(to) : find_integer_cast(to, from);
  }
  if (to.id == TB_FLOAT64) {
    if (from.id == TB_FLOAT32) return promote<float, double>;
    if (from.id == TB_INT32) return promote<int32_t, double>;
    if (from.bits >= 32) return find_wide_integer_to_float<double>(from);
    return for_short_integer(from, []<class T>(T) -> Kernel* { return plain_cast<T, double>; });
  }
  if (from.id == TB_FLOAT64) return float64_to_float32;
  if (from.id == TB_INT32) return integer_to_float32<int32_t>;
  if (from.bits >= 32) return find_wide_integer_to_float<float>(from);
  return for_short_integer(from, []<class T>(T) -> Kernel* { return integer_to_float32<T>; });
}

Kernel* find_is_nonzero(const ElementType& from) {
  if (from.family == ElementType::Family::kFloat)
    return from.bits == 64 ? is_nonzero<double> : is_nonzero<float>;
  if (from.bits > 16) return from.bits == 64 ? is_nonzero<uint64_t> : is_nonzero<uint32_t>;
  return from.bits == 16 ? is_nonzero<uint16_t> : is_nonzero<uint8_t>;
}

void add_imaginary_zero_float32(const std::byte* from, std::byte* to, size_t count,
                                const Setting& setting) {
  promote<uint32_t, uint64_t>(from, to, count, setting);
}

HWY_FLATTEN void round_to_odd_float32(const std::byte* from, std::byte* to, size_t count,
                                      const Setting& setting) {
  map_batches<double, uint32_t>(from, to, count, setting, [](double value) {
    const auto nearest = static_cast<float>(value);
    const double exact = __builtin_fabs(value), rounded = __builtin_fabsf(nearest);
    const uint32_t went_up = rounded > exact, went_down = rounded < exact;
    return (__builtin_bit_cast(uint32_t, nearest) - went_up) | went_up | went_down;
  });
}

void clamp_float32(const std::byte* from, std::byte* to, size_t count, const Setting& setting) {
  const FiniteRange range = finite_range(setting.type);
  const Floats lowest = splat(static_cast<float>(range.lowest));
  const Floats highest = splat(static_cast<float>(range.highest));
  for_each_batch<float, float>(from, to, count, setting, [&](auto batch) {
    batch.put([&](size_t i) {
      const Floats values = batch.whole(i);
      return hn::IfThenElse(hn::Eq(values, values), hn::Clamp(values, lowest, highest), values);
    });
  });
}

}  // namespace tb::vector::TB_ISA
