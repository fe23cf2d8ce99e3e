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

template <class To>
void float32_to_integer(const std::byte* from, std::byte* to, size_t count,
                        const Setting& setting) {
  // For int32 the upper limit rounds up, and Highway's conversion saturates.
  const Limits limits(setting.type);
  const Floats lowest = splat(static_cast<float>(limits.lowest));
  const Floats highest = splat(static_cast<float>(limits.highest));
  for_each_batch<float, To>(from, to, count, setting, [&](auto batch) {
    const auto quarter = [&](size_t i) {
      return hn::ConvertTo(kAll<int32_t>, hn::Clamp(nan_to_zero(batch.whole(i)), lowest, highest));
    };
    batch.put([&](size_t i) { return narrow<To>(i, quarter); });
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

Kernel* find_cast_to_integer(const ElementType& to, const ElementType& from) {
  if (from.id == TB_FLOAT32) {
    if (to.id == TB_INT32) return float32_to_integer<int32_t>;
    return for_short_integer(to, []<class To>(To) -> Kernel* { return float32_to_integer<To>; });
  }
  if (from.id == TB_FLOAT64) return nullptr;
  if (to.bits == 64) {
    if (from.id == TB_UINT32) return promote<uint32_t, uint64_t>;
    return from.id == TB_INT32 ? promote<int32_t, int64_t> : nullptr;
  }
  if (to.bits == 32) {
    if (from.bits == 64) return low_half_of_int64;
    return for_short_integer(from, []<class T>(T) -> Kernel* { return integer_to_int32<T>; });
  }
  if (from.bits != 32) return nullptr;
  return to.bits == 16 ? low_bits_of_int32<uint16_t> : low_bits_of_int32<uint8_t>;
}

}  // namespace

Kernel* find_cast(const ElementType& to, const ElementType& from) {
  if (to.id == TB_FLOAT64) {
    if (from.id == TB_FLOAT32) return promote<float, double>;
    return from.id == TB_INT32 ? promote<int32_t, double> : nullptr;
  }
  if (to.id != TB_FLOAT32) return find_cast_to_integer(to, from);
  if (from.id == TB_FLOAT64) return float64_to_float32;
  if (from.id == TB_INT32) return integer_to_float32<int32_t>;
  return for_short_integer(from, []<class T>(T) -> Kernel* { return integer_to_float32<T>; });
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
