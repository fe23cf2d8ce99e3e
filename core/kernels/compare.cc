#include "core/kernels/compare.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <string_view>

#include "core/kernels/convert/dequantize.h"
#include "core/kernels/copy.h"
#include "core/kernels/simd/float_environment.h"
#include "core/tensor/string_tensor.h"

namespace tb {
namespace {

using Complex = std::complex<double>;

constexpr double kNoSize = std::numeric_limits<double>::infinity();
// Few enough to stay in the cache as doubles.
constexpr int64_t kComparedAtATime = 4096;

bool is_complex(const Tensor& tensor) {
  return tensor.type().family == ElementType::Family::kComplex;
}
bool has_only_bytes(const Tensor& tensor) {
  return tensor.type().is_block() && !can_dequantize(tensor.type());
}
bool has_wide_integers(const Tensor& tensor) {
  return tensor.type().is_integer() && tensor.type().bits == 64 && !tensor.quantization();
}

template <class Value>
class Values {
 public:
  Values(const Tensor& tensor, int32_t dtype, int64_t first, int64_t count)
      : copy_(Tensor::allocate(Thread::current(), {&element_type(dtype), {&count, 1}})) {
    copy_range(*copy_, tensor, first, {});
  }

  Value operator[](int64_t index) const {
    return reinterpret_cast<const Value*>(copy_->data())[index];
  }

 private:
  Ref<Tensor> copy_;
};

// Of a contiguous tensor.
std::string_view bytes_of_range(const Tensor& tensor, int64_t first, int64_t count) {
  const ElementType& type = tensor.type();
  return {reinterpret_cast<const char*>(tensor.data()) + first / type.block_length * type.bits / 8,
          static_cast<size_t>((count / type.block_length * type.bits + 7) / 8)};
}

bool is_nan(double value) { return std::isnan(value); }
bool is_nan(Complex value) { return std::isnan(value.real()) || std::isnan(value.imag()); }

double magnitude(double value) { return std::abs(value); }

// std::abs and std::sqrt would need libm. From 1.2, five of Newton's steps reach any root of 1
// to 2.
double magnitude(Complex value) {
  const double real = std::abs(value.real()), imaginary = std::abs(value.imag()),
               larger = std::max(real, imaginary);
  if (is_nan(value) || larger == 0 || larger == kNoSize) return real + imaginary;
  const double ratio = std::min(real, imaginary) / larger, square = 1 + ratio * ratio;
  double root = 1.2;
  for (int step = 0; step < 5; ++step) root = (root + square / root) / 2;
  return larger * root;
}

template <class Value>
void count_values(const Tensor& tensor, int32_t dtype, int64_t first, int64_t count,
                  TB_ValueCounts& counts) {
  const Values<Value> values(tensor, dtype, first, count);
  int64_t nans = 0, infinities = 0;
  for (int64_t i = 0; i < count; ++i) {
    nans += is_nan(values[i]);
    infinities += (std::isinf(std::real(values[i])) || std::isinf(std::imag(values[i]))) &&
                  !is_nan(values[i]);
  }
  counts.nan_count += nans;
  counts.infinity_count += infinities;
}

class Tally {
 public:
  Tally(const TB_DiffOptions& tolerances, TB_Difference& found)
      : tolerances_(tolerances), found_(found) {}

  // `gap` is |a - b|, and `size` is |b|.
  void add(double gap, double size) {
    if (!(gap < kNoSize)) return add_without_size(1);
    found_.count += gap > tolerances_.absolute_tolerance + tolerances_.relative_tolerance * size;
    found_.max_absolute = std::max(found_.max_absolute, gap);
    found_.max_relative = std::max(found_.max_relative, gap / size);
  }

  void add_without_size(int64_t count) {
    found_.count += count;
    found_.max_absolute = found_.max_relative = kNoSize;
  }

 private:
  TB_DiffOptions tolerances_;
  TB_Difference& found_;
};

// What a double lacks of each 64-bit integer.
class Residues {
 public:
  Residues(const Tensor& tensor, int64_t first, int64_t count)
      : is_signed_(tensor.type().id == TB_INT64) {
    if (has_wide_integers(tensor)) integers_.emplace(tensor, tensor.type().id, first, count);
  }

  double at(int64_t index, double nearest) const {
    if (!integers_) return 0;
    const uint64_t bits = (*integers_)[index];
    const __int128_t exact = is_signed_ ? __int128_t{static_cast<int64_t>(bits)} : __int128_t{bits};
    return static_cast<double>(exact - static_cast<__int128_t>(nearest));
  }

 private:
  bool is_signed_;
  std::optional<Values<uint64_t>> integers_;
};

template <class Value>
void compare_numbers(const Tensor& a, const Tensor& b, int32_t dtype, int64_t first, int64_t count,
                     Tally& tally) {
  const Values<Value> x(a, dtype, first, count), y(b, dtype, first, count);
  const Residues rest_of_x(a, first, count), rest_of_y(b, first, count);
  for (int64_t i = 0; i < count; ++i) {
    const double rest = rest_of_x.at(i, std::real(x[i])) - rest_of_y.at(i, std::real(y[i]));
    if ((x[i] == y[i] && rest == 0) || (is_nan(x[i]) && is_nan(y[i]))) continue;
    tally.add(magnitude(x[i] - y[i] + rest), magnitude(y[i]));
  }
}

void compare_strings(const Tensor& a, const Tensor& b, int64_t first, int64_t count, Tally& tally) {
  if (a.type().is_string() != b.type().is_string()) return tally.add_without_size(count);
  const StringReader x(a), y(b);
  for (int64_t i = first; i < first + count; ++i) {
    if (x.at(i) != y.at(i)) tally.add_without_size(1);
  }
}

}  // namespace

void count_not_finite(const Tensor& tensor, int64_t first, int64_t count, TB_ValueCounts& counts) {
  const DefaultFloatEnvironment environment;
  for (const int64_t end = first + count; first < end; first += count) {
    count = std::min(kComparedAtATime, end - first);
    if (has_only_bytes(tensor)) {
      std::ignore = Values<std::byte>(tensor, tensor.type().id, first, count);  // only to read them
    } else if (is_complex(tensor)) {
      count_values<Complex>(tensor, TB_COMPLEX128, first, count, counts);
    } else {
      count_values<double>(tensor, TB_FLOAT64, first, count, counts);
    }
  }
}

void compare_range(const Tensor& a, const Tensor& b, int64_t first, int64_t count,
                   const TB_DiffOptions& tolerances, TB_Difference& found) {
  const DefaultFloatEnvironment environment;
  Tally tally(tolerances, found);
  if (a.type().is_string() || b.type().is_string())
    return compare_strings(a, b, first, count, tally);
  const bool are_alike = a.type().id == b.type().id && a.is_contiguous() && b.is_contiguous() &&
                         !a.quantization() && !b.quantization();
  for (const Tensor* tensor : {&a, &b}) {
    if (!are_alike && has_only_bytes(*tensor)) check_convertible(element_type(TB_FLOAT64), *tensor);
  }
  const bool compares_bytes = are_alike && has_only_bytes(a);
  for (const int64_t end = first + count; first < end; first += count) {
    count = std::min(compares_bytes ? a.type().block_length : kComparedAtATime, end - first);
    if (are_alike && bytes_of_range(a, first, count) == bytes_of_range(b, first, count)) continue;
    if (compares_bytes) {
      tally.add_without_size(count);
    } else if (is_complex(a) || is_complex(b)) {
      compare_numbers<Complex>(a, b, TB_COMPLEX128, first, count, tally);
    } else {
      compare_numbers<double>(a, b, TB_FLOAT64, first, count, tally);
    }
  }
}

}  // namespace tb
