// tests/oracle checks the values. These check that nothing but the input decides them.
#include <gtest/gtest.h>

#include <cfenv>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "core/kernels/conversion.h"
#include "core/kernels/copy.h"
#include "core/kernels/dequantize.h"
#include "core/kernels/small_float.h"

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace tb {
namespace {

const ElementType& float32() { return element_type(TB_FLOAT32); }

template <class To, class From>
std::vector<To> convert(int32_t to, int32_t from, const std::vector<From>& values, Isa isa) {
  std::vector<To> result(values.size());
  Conversion(element_type(to), element_type(from), false, isa)
      .run(reinterpret_cast<const std::byte*>(values.data()),
           reinterpret_cast<std::byte*>(result.data()), values.size());
  return result;
}

TEST(Isa, ObeysItsCap) {
  EXPECT_EQ(best_isa("baseline"), Isa::kBaseline);
  EXPECT_EQ(best_isa("avx2"), best_isa(nullptr));
  EXPECT_EQ(best_isa(""), best_isa(nullptr));
  EXPECT_EQ(chosen_isa(), best_isa(std::getenv("TENSORBUF_ISA")));
  EXPECT_THROW(best_isa("AVX-2"), Error);
}

TEST(Isa, BaselineUsesPlainKernels) {
  const ElementType &float16 = element_type(TB_FLOAT16), &bfloat16 = element_type(TB_BFLOAT16);
  EXPECT_TRUE(Conversion(float16, float32(), false, Isa::kBaseline).uses(encode_float16));
  EXPECT_TRUE(Conversion(float32(), float16, false, Isa::kBaseline).uses(decode_float16));
  EXPECT_TRUE(Conversion(bfloat16, float32(), false, Isa::kBaseline).uses(encode_bfloat16));
  EXPECT_TRUE(Conversion(float32(), bfloat16, false, Isa::kBaseline).uses(decode_bfloat16));
}

#if defined(__x86_64__)
TEST(Isa, AnAvx2CpuGetsVectorKernels) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this CPU lacks AVX2";
  const Isa isa = best_isa(nullptr);
  const ElementType &float16 = element_type(TB_FLOAT16), &bfloat16 = element_type(TB_BFLOAT16);
  EXPECT_TRUE(Conversion(float16, float32(), false, isa).uses(vector::encode_float16));
  EXPECT_TRUE(Conversion(float32(), float16, false, isa).uses(vector::decode_float16));
  EXPECT_TRUE(Conversion(bfloat16, float32(), false, isa).uses(vector::encode_bfloat16));
  EXPECT_TRUE(Conversion(float32(), bfloat16, false, isa).uses(vector::decode_bfloat16));
}
#endif

class BothPaths : public testing::TestWithParam<int32_t> {
 protected:
  void SetUp() override {
    if (best_ == Isa::kBaseline) GTEST_SKIP() << "this CPU has no vector path";
  }

  // Compares the encodings of every `step`th float32.
  void expect_same_encodings(uint32_t step) const {
    std::vector<uint32_t> values(1 << 14);
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
      for (uint32_t& value : values) value = std::exchange(bits, bits + step);
      ASSERT_EQ(convert<uint16_t>(GetParam(), TB_FLOAT32, values, best_),
                convert<uint16_t>(GetParam(), TB_FLOAT32, values, Isa::kBaseline))
          << "from " << std::hex << values[0];
    }
  }

  const Isa best_ = best_isa(nullptr);
};

TEST_P(BothPaths, DecodeEveryValueAlikeAndFloat16Returns) {
  std::vector<uint16_t> codes(1 << 16);
  std::iota(codes.begin(), codes.end(), 0);
  const auto decoded = convert<uint32_t>(TB_FLOAT32, GetParam(), codes, best_);
  EXPECT_EQ(decoded, convert<uint32_t>(TB_FLOAT32, GetParam(), codes, Isa::kBaseline));
  if (GetParam() == TB_FLOAT16) {
    EXPECT_EQ(convert<uint16_t>(TB_FLOAT16, TB_FLOAT32, decoded, best_), codes);
  }
}

TEST_P(BothPaths, EncodeASampleAlike) { expect_same_encodings(4093); }

// Run with --gtest_also_run_disabled_tests.
TEST_P(BothPaths, DISABLED_EncodeEveryFloat32Alike) { expect_same_encodings(1); }

INSTANTIATE_TEST_SUITE_P(Kernels, BothPaths, testing::Values(TB_FLOAT16, TB_BFLOAT16),
                         [](const auto& test) { return element_type(test.param).name; });

// Every pair of types, with and without saturation, from the same misaligned random bytes.
std::vector<std::byte> convert_every_pair() {
  const int64_t dims[] = {531};
  std::mt19937 random(1);
  const Ref<Storage> bytes = allocate_storage(Thread::current(), 1 + 16 * dims[0]);
  for (std::byte& byte : bytes->host_bytes()) {
    // Zeros and ones, so that subnormals and NaNs are common in the wide types too.
    const uint32_t kind = random() % 4;
    byte = static_cast<std::byte>(kind == 0 ? 0 : kind == 1 ? 0xFF : random());
  }

  std::vector<std::byte> results;
  for (const ElementType& from : element_types()) {
    if (from.is_block() && !can_dequantize(from)) continue;
    const int64_t whole_blocks[] = {dims[0] - dims[0] % from.block_length};
    const Ref<Tensor> source = Tensor::over(bytes, {{&from, whole_blocks}, 1});
    for (const ElementType& to : element_types()) {
      if (to.is_block()) continue;
      if (from.family == ElementType::Family::kComplex && to.family != from.family) continue;
      for (const bool saturate : {false, true}) {
        const Ref<Tensor> clone = clone_tensor(*source, to, {.saturate = saturate});
        results.insert(results.end(), clone->data(), clone->data() + clone->byte_size());
      }
    }
  }
  return results;
}

class FloatEnvironment : public testing::Test {
 protected:
  void TearDown() override { std::fesetenv(FE_DFL_ENV); }

  const std::vector<std::byte> expected_ = convert_every_pair();
};

TEST_F(FloatEnvironment, RoundingModeIsIgnoredAndKept) {
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    EXPECT_TRUE(convert_every_pair() == expected_) << mode;
    EXPECT_EQ(std::fegetround(), mode);
  }
}

TEST_F(FloatEnvironment, FlagsAreNeitherRaisedNorCleared) {
  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_DIVBYZERO);
  convert_every_pair();
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
}

#if defined(__x86_64__)
TEST_F(FloatEnvironment, FlushToZeroAndTrapsAreIgnoredAndKept) {
  // With no mask bit set, every exception traps.
  constexpr unsigned kHostile = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON | _MM_ROUND_UP;
  _mm_setcsr(kHostile);
  const bool same = convert_every_pair() == expected_;
  const unsigned after = _mm_getcsr();
  _mm_setcsr(_MM_MASK_MASK);
  EXPECT_TRUE(same);
  EXPECT_EQ(after, kHostile);
}
#endif

}  // namespace
}  // namespace tb
