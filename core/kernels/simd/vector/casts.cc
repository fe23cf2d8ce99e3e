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

template <class From, class To = uint8_t>
HWY_FLATTEN void is_nonzero(const std::byte* from, std::byte* to, size_t count,
                            const Setting& setting) {
  map_batches<From, To>(from, to, count, setting, [](From value) {
    return static_cast<To>(static_cast<int32_t>(value != 0));
  });
}

// Rounds toward zero. On x86 a value that int32 lacks gives INT32_MIN; on Arm it saturates.
HWY_INLINE Ints truncated(Floats values) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_cvttps_epi32(values.raw)};
#elif HWY_TARGET == HWY_AVX3
  return {_mm512_cvttps_epi32(values.raw)};
#else
  return hn::ConvertTo(kAll<int32_t>, values);
#endif
}

HWY_INLINE auto truncated(Vector<double> values) {
#if HWY_TARGET == HWY_AVX2
  return hn::Vec128<int32_t>{_mm256_cvttpd_epi32(values.raw)};
#elif HWY_TARGET == HWY_AVX3
  return hn::Vec256<int32_t>{_mm512_cvttpd_epi32(values.raw)};
#else
  return hn::DemoteTo(hn::Half<hn::ScalableTag<int32_t>>(), values);
#endif
}

// Through int32. A batch with a value at either end of its range goes to the portable kernel.
template <class From, class To>
HWY_FLATTEN void float_to_integer(const std::byte* from, std::byte* to, size_t count,
                                  const Setting& setting) {
  const bool is_signed = setting.type.family == ElementType::Family::kSigned;
  const int32_t most =
      setting.type.bits >= 32 ? INT32_MAX : static_cast<int32_t>(Limits(setting.type).highest);
  const Ints lowest = splat<int32_t>(is_signed ? -most - 1 : 0), highest = splat(most);
  for_each_batch<From, To>(from, to, count, setting, [&](auto batch) {
    Ints quarters[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      if constexpr (sizeof(From) == 4) {
        quarters[i] = truncated(batch.whole(i));
      } else {
        quarters[i] = hn::Combine(kAll<int32_t>, truncated(batch.whole(2 * i + 1)),
                                  truncated(batch.whole(2 * i)));
      }
    }
    const auto reaches = [&](auto pick, int32_t end) {
      const Ints all = pick(pick(quarters[0], quarters[1]), pick(quarters[2], quarters[3]));
      return !hn::AllFalse(kAll<int32_t>, hn::Eq(all, splat(end)));
    };
    if (HWY_UNLIKELY(
            reaches([](Ints a, Ints b) { return hn::Min(a, b); }, INT32_MIN) ||
            (!HWY_ARCH_X86 && reaches([](Ints a, Ints b) { return hn::Max(a, b); }, INT32_MAX)))) {
      return setting.portable(batch.from, batch.to, kVectorBytes, setting);
    }
    const auto quarter = [&](size_t i) {
      return sizeof(To) == 1   ? hn::Clamp(quarters[i], lowest, highest)
             : sizeof(To) == 2 ? quarters[i]
                               : hn::Max(quarters[i], lowest);
    };
    batch.put([&](size_t i) {
      if constexpr (sizeof(To) <= 4) {
        return narrow<To>(i, quarter);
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
  if (to.bits == 64) return float_to_integer<From, int64_t>;
  if (to.bits == 32) return float_to_integer<From, int32_t>;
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

Kernel* find_cast_of_bool(const ElementType& to) {
  if (to.family == ElementType::Family::kFloat)
    return to.bits == 64 ? is_nonzero<uint8_t, double> : is_nonzero<uint8_t, float>;
  if (to.bits == 16) return is_nonzero<uint8_t, uint16_t>;
  return to.bits == 32 ? is_nonzero<uint8_t, uint32_t> : is_nonzero<uint8_t, uint64_t>;
}

}  // namespace

Kernel* find_cast(const ElementType& to, const ElementType& from) {
  if (from.id == TB_BOOL) return find_cast_of_bool(to);
  if (to.family != ElementType::Family::kFloat) {
    if (from.id == TB_FLOAT32) return find_float_to_integer<float>(to);
    return from.id == TB_FLOAT64 ? find_float_to_integer<double>(to) : find_integer_cast(to, from);
  }
  if (to.id == TB_FLOAT64) {
    if (from.id == TB_FLOAT32) return promote<float, double>;
    if (from.id == TB_INT32) return promote<int32_t, double>;
    if (from.id == TB_UINT32) return plain_cast<uint32_t, double>;
    return for_short_integer(from, []<class T>(T) -> Kernel* { return plain_cast<T, double>; });
  }
  if (from.id == TB_FLOAT64) return float64_to_float32;
  if (from.id == TB_INT32) return integer_to_float32<int32_t>;
  if (from.id == TB_UINT32) return plain_cast<uint32_t, float>;
  return for_short_integer(from, []<class T>(T) -> Kernel* { return integer_to_float32<T>; });
}

Kernel* find_cast_of_int64(const ElementType& to, const ElementType& from) {
  if (to.id == TB_FLOAT32)
    return from.id == TB_INT64 ? plain_cast<int64_t, float> : plain_cast<uint64_t, float>;
  return from.id == TB_INT64 ? plain_cast<int64_t, double> : plain_cast<uint64_t, double>;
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
