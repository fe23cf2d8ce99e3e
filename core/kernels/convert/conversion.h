// Converting adjacent values from any element type to any other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/kernels/convert/strided_casts.h"
#include "core/kernels/simd/kernel.h"
#include "core/kernels/simd/vector_kernels.h"
#include "core/tensor/element_type.h"

namespace tb {

// The bytes of one value where kernels see it: 4- and 2-bit values are unpacked to one each.
inline int64_t unpacked_bytes(const ElementType& type) { return (type.bits + 7) / 8; }

// A short chain of kernels that meet in float32, float64, int32 or int64. That takes a few kernels
// for each type, where direct loops would take one for each pair.
class Conversion {
 public:
  // The steps that take coefficients, in the order in which they apply.
  enum Stage : uint8_t { kDequantize, kScale, kQuantize, kStageCount };
  using StageCoefficients = std::array<Coefficients, kStageCount>;

  struct Rules {
    bool saturate = false;
    bool ties_away = false;
    bool dequantizes = false, scales = false, quantizes = false;
    bool scales_in_float64 = false;
    // Whether some zero point of the source is not a value of its type.
    bool has_far_zero_points = false;
  };

  // Throws if the pair is refused.
  Conversion(const ElementType& to, const ElementType& from, const Rules& rules,
             const VectorKernels& vector);

  // No change.
  Conversion() {}  // With `= default`, `{}` would zero the steps

  // Whether unpacked values are already right, as from int8 to uint8 or int4.
  bool is_empty() const { return step_count_ == 0; }

  // Whether every step has a vector kernel.
  bool is_vectorized() const;

  // The whole conversion as one loop, if it has one and that beats gathering elements with these
  // strides, running the chain and scattering them. Otherwise null.
  StridedCast* strided_cast(int64_t to_stride, int64_t from_stride) const;

  // Whether it is one portable loop that compilers vectorize well. For a short run, that loop is
  // quicker than run().
  bool is_simple_cast() const { return is_simple_cast_; }
  void run_simple_cast(const std::byte* from, std::byte* to, size_t count) const;

  // With the contract of a Kernel. Not for an empty conversion. With `stream`, the target may be
  // written past the caches, and the caller must call end_streaming().
  void run(const std::byte* from, std::byte* to, size_t count,
           const StageCoefficients& coefficients, bool stream = false) const;

 private:
  struct Step {
    Kernel *portable, *vector;
    const ElementType* type;
    uint8_t from_bytes, to_bytes;
    Stage stage;  // kStageCount for none
  };

  void add(const ElementType& to, const ElementType& type, Kernel* portable,
           Kernel* vector = nullptr, Stage stage = kStageCount);
  void add_cast(const ElementType& to, Kernel* portable);

  // Each goes on from `current_`.
  void add_plain(const ElementType& to, bool saturate);
  void add_staged(const ElementType& to, const Rules& rules);
  void add_decoding();
  void add_to_bool();
  void add_to_integer(const ElementType& to, bool saturate);
  void add_to_float(const ElementType& to, bool saturate);
  void add_exact_enough_for_small_float();

  void run_part(const std::byte* from, std::byte* to, size_t first, size_t end,
                const StageCoefficients& coefficients, bool stream) const;

  std::array<Step, 8> steps_;
  int step_count_ = 0;
  // The type that the steps so far give.
  const ElementType* current_ = nullptr;
  const VectorKernels* vector_ = nullptr;
  StridedCast* strided_ = nullptr;
  bool ties_away_ = false, adds_imaginary_part_ = false, is_simple_cast_ = false;
  // Between complex types, each element is two values.
  uint8_t values_per_element_ = 1;
};

}  // namespace tb
