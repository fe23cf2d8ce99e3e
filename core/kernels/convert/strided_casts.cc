#include "core/kernels/convert/strided_casts.h"

#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tb {
namespace {

// Any byte but 0 is true.
struct Truth {
  uint8_t byte;
};

template <class Float>
struct Complex {
  Float real, imaginary;
};

template <class Number>
constexpr bool kIsComplex = requires(Number number) { number.imaginary; };

template <class To, class From>
[[gnu::always_inline]] inline To cast_value(From value) {
  if constexpr (std::is_same_v<From, Truth>) {
    return cast_value<To>(static_cast<uint8_t>(value.byte != 0));
  } else if constexpr (std::is_same_v<To, Truth>) {
    return {value != 0};
  } else if constexpr (kIsComplex<To>) {
    using Part = decltype(To::real);
    if constexpr (kIsComplex<From>) {
      return {static_cast<Part>(value.real), static_cast<Part>(value.imaginary)};
    } else {
      return {static_cast<Part>(value), 0};
    }
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Range = std::numeric_limits<To>;
    using Bits = std::conditional_t<sizeof(From) == 4, uint32_t, uint64_t>;
    constexpr To kHalfLimit = Range::max() / 2 + 1;
    constexpr auto kLimit = std::bit_cast<Bits>(2 * static_cast<From>(kHalfLimit));
    // As bits, a NaN or a negative value is above the limit too, unless the sign is shifted out.
    constexpr int kShift = Range::is_signed ? 1 : 0;
    if (std::bit_cast<Bits>(value) << kShift < kLimit << kShift) [[likely]]
      return static_cast<To>(value);
    return value < 0 ? Range::min() : value > 0 ? Range::max() : 0;
  } else {
    return static_cast<To>(value);
  }
}

template <class To, class From>
void cast_strided(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                  int64_t count) {
  const auto cast_one = [&](int64_t i) {
    From value;
    std::memcpy(&value, from + i * from_step, sizeof value);
    const To result = cast_value<To>(value);
    if constexpr (kIsComplex<To>) {
      // As a struct, the parts would meet on the stack, and stall the load that reads them back.
      using Pair [[gnu::vector_size(sizeof(To))]] = decltype(To::real);
      const Pair pair{result.real, result.imaginary};
      std::memcpy(to + i * to_step, &pair, sizeof pair);
    } else {
      std::memcpy(to + i * to_step, &result, sizeof result);
    }
  };
  // By twos, since a CPU takes one branch a cycle at best.
  for (; count > 2; count -= 2, to += 2 * to_step, from += 2 * from_step) {
    cast_one(0);
    cast_one(1);
  }
  if (count > 0) cast_one(0);
  if (count > 1) cast_one(1);
}

template <class Pick>
StridedCast* for_native_type(const ElementType& type, Pick pick) {
  switch (type.id) {
    case TB_BOOL:
      return pick(Truth{});
    case TB_INT8:
      return pick(int8_t{});
    case TB_UINT8:
      return pick(uint8_t{});
    case TB_INT16:
      return pick(int16_t{});
    case TB_UINT16:
      return pick(uint16_t{});
    case TB_INT32:
      return pick(int32_t{});
    case TB_UINT32:
      return pick(uint32_t{});
    case TB_INT64:
      return pick(int64_t{});
    case TB_UINT64:
      return pick(uint64_t{});
    case TB_FLOAT32:
      return pick(float{});
    case TB_FLOAT64:
      return pick(double{});
    case TB_COMPLEX64:
      return pick(Complex<float>{});
    case TB_COMPLEX128:
      return pick(Complex<double>{});
    default:
      return nullptr;
  }
}

template <class To, class From>
StridedCast* strided_cast_for() {
  if constexpr (std::is_same_v<To, From> || (kIsComplex<From> && !kIsComplex<To>)) {
    return nullptr;
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    // Only a narrower source's sign matters, so many pairs share their code.
    using Source = std::conditional_t<sizeof(From) < sizeof(To), From, std::make_unsigned_t<From>>;
    return cast_strided<std::make_unsigned_t<To>, Source>;
  } else {
    return cast_strided<To, From>;
  }
}

}  // namespace

StridedCast* find_strided_cast(const ElementType& to, const ElementType& from) {
  return for_native_type(to, [&]<class To>(To) {
    return for_native_type(from, []<class From>(From) { return strided_cast_for<To, From>(); });
  });
}

}  // namespace tb
