// tests/oracle checks the values. These check that nothing but the input decides them.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <vector>

#include "core/kernels/convert/dequantize.h"
#include "core/kernels/copy.h"
#include "core/kernels/simd/isa.h"

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace tb {
namespace {

const VectorKernels* kernels_of(std::string_view name) {
  return std::ranges::find(isas(), name, &Isa::name)->kernels();
}

TEST(Isa, ObeysItsCap) {
  const VectorKernels* baseline = kernels_of("baseline");
  EXPECT_EQ(&best_kernels("baseline"), baseline);
  for (const char* name : {"avx2", "neon"}) {
    EXPECT_EQ(&best_kernels(name), kernels_of(name) ? kernels_of(name) : baseline);
  }
  EXPECT_EQ(&best_kernels(""), &best_kernels(nullptr));
  EXPECT_EQ(&chosen_kernels(), &best_kernels(std::getenv("TENSORBUF_ISA")));
  EXPECT_THROW(best_kernels("AVX-2"), Error);
}

#if defined(__x86_64__)
TEST(Isa, FollowsTheCpu) {
  const char* usual = __builtin_cpu_supports("avx2") ? "avx2" : "baseline";
  EXPECT_EQ(&best_kernels(nullptr),
            kernels_of(__builtin_cpu_supports("avx512bw") ? "avx512" : usual));
}
#elif defined(__aarch64__)
TEST(Isa, FollowsTheCpu) { EXPECT_EQ(&best_kernels(nullptr), kernels_of("neon")); }
#endif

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
    if (!from.is_plain() && !can_dequantize(from)) continue;
    const int64_t whole_blocks[] = {dims[0] - dims[0] % from.block_length};
    const Ref<Tensor> source = Tensor::over(bytes, {{&from, whole_blocks}, 1});
    for (const ElementType& to : element_types()) {
      if (!to.is_plain()) continue;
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
#elif defined(__aarch64__)
TEST_F(FloatEnvironment, FlushToZeroAndDefaultNanAreIgnoredAndKept) {
  constexpr uint64_t kHostile = 0b111 << 24;  // the alternative float16 too
  asm volatile("msr fpcr, %0" : : "r"(kHostile));
  const bool same = convert_every_pair() == expected_;
  uint64_t after = 0;
  asm volatile("mrs %0, fpcr; msr fpcr, xzr" : "=r"(after));
  EXPECT_TRUE(same);
  EXPECT_EQ(after, kHostile);
}
#endif

}  // namespace
}  // namespace tb
