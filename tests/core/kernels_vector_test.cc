// tests/oracle checks the portable kernels against NumPy. These hold the vector kernels to them.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <ostream>
#include <random>
#include <vector>

#include "core/kernels/convert/conversion.h"
#include "core/kernels/convert/packing.h"
#include "core/kernels/simd/isa.h"
#include "core/kernels/simd/vector_kernels.h"
#include "core/memory/allocator.h"

namespace tb {
namespace {

using Family = ElementType::Family;

// One conversion, on the portable path and on the vector path.
class Comparison {
 public:
  Comparison(int32_t to, int32_t from, Conversion::Rules rules = {})
      : to_(&element_type(to)),
        from_(&element_type(from)),
        portable_(*to_, *from_, rules, best_kernels("baseline")),
        vector_(*to_, *from_, rules, best_kernels(nullptr)) {}

  bool is_empty() const { return portable_.is_empty(); }
  bool compares_two_paths() const { return vector_.is_vectorized() && !portable_.is_vectorized(); }

  // Each stage gets the same coefficients.
  template <class Value>
  testing::AssertionResult agrees_on(const std::vector<Value>& values,
                                     Coefficients coefficients = {}, bool stream = false) const {
    const size_t size = values.size() * unpacked_bytes(*to_);
    const Ref<Storage> expected = allocate_storage(Thread::current(), size);
    const Ref<Storage> actual = allocate_storage(Thread::current(), size);
    const auto* from = reinterpret_cast<const std::byte*>(values.data());
    const Conversion::StageCoefficients stages{coefficients, coefficients, coefficients};
    portable_.run(from, expected->data(), values.size(), stages);
    vector_.run(from, actual->data(), values.size(), stages, stream);
    if (std::memcmp(expected->data(), actual->data(), size) == 0)
      return testing::AssertionSuccess();
    const std::byte* wrong =
        std::ranges::mismatch(actual->host_bytes(), expected->host_bytes()).in1.base();
    return testing::AssertionFailure()
           << from_->name << " to " << to_->name << " differs for the bits "
           << +values[(wrong - actual->data()) / unpacked_bytes(*to_)];
  }

 private:
  const ElementType *to_, *from_;
  Conversion portable_, vector_;
};

constexpr Conversion::Rules kSaturate{.saturate = true};
constexpr Conversion::Rules kDequantize{.dequantizes = true};
constexpr Conversion::Rules kScale{.scales = true};
constexpr Conversion::Rules kQuantize{.quantizes = true};
constexpr Conversion::Rules kQuantizeAway{.ties_away = true, .quantizes = true};

constexpr int32_t kShortIntegers[] = {TB_INT8, TB_UINT8, TB_INT16, TB_UINT16,
                                      TB_INT4, TB_UINT4, TB_INT2,  TB_UINT2};
constexpr int32_t kFloat8s[] = {TB_FLOAT8_E4M3FN,     TB_FLOAT8_E5M2, TB_FLOAT8_E4M3FNUZ,
                                TB_FLOAT8_E5M2FNUZ,   TB_FLOAT8_E4M3, TB_FLOAT8_E3M4,
                                TB_FLOAT8_E4M3B11FNUZ};

constexpr float kFactor = 0.3F, kBias = -1.7F;
constexpr int64_t kZeroPoint = 1;
constexpr Coefficients kShared{&kFactor, &kBias, &kZeroPoint};

// Each value fills a group of its own, since a NaN sends its neighbours down the portable path.
std::vector<uint8_t> every_byte() {
  std::vector<uint8_t> values;
  for (int value = 0; value < 256; ++value)
    values.insert(values.end(), Coefficients::kGroup, value);
  for (int value = 0; value < 256; ++value) values.push_back(value);
  return values;
}

std::vector<uint16_t> every_pair_of_bytes() {
  std::vector<uint16_t> values(1 << 16);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class BothPaths : public testing::Test {
 protected:
  void SetUp() override {
    if (&best_kernels(nullptr) == &best_kernels("baseline"))
      GTEST_SKIP() << "NO HARDWARE: this CPU has no vector path";
  }

  template <class Value>
  static void expect_same_in_every_type(const std::vector<Value>& values) {
    for (const ElementType& from : element_types()) {
      if (from.bits != 8 * sizeof(Value) || from.family >= Family::kComplex) continue;
      for (const ElementType& to : element_types()) {
        if (!to.is_plain()) continue;
        for (const Conversion::Rules rules : {Conversion::Rules(), kSaturate}) {
          const Comparison both(to.id, from.id, rules);
          EXPECT_TRUE(both.is_empty() || both.agrees_on(values, {}, rules.saturate));
        }
      }
    }
  }
};

TEST_F(BothPaths, CommonTypesHaveVectorKernels) {
  std::vector<int32_t> types{TB_FLOAT16, TB_BFLOAT16, TB_FLOAT64, TB_INT32};
  types.insert(types.end(), std::begin(kFloat8s), std::end(kFloat8s));
  for (const int32_t type : kShortIntegers) {
    types.push_back(type);
    EXPECT_TRUE(Comparison(TB_FLOAT32, type, kDequantize).compares_two_paths()) << type;
    EXPECT_TRUE(Comparison(type, TB_INT64).compares_two_paths()) << type;
    EXPECT_TRUE(Comparison(TB_INT64, type).compares_two_paths()) << type;
  }
  for (const int32_t type : types) {
    EXPECT_TRUE(Comparison(TB_FLOAT32, type).compares_two_paths()) << type;
  }
}

TEST_F(BothPaths, AgreeOnEvery8BitValue) { expect_same_in_every_type(every_byte()); }

TEST_F(BothPaths, AgreeOnEvery16BitValue) { expect_same_in_every_type(every_pair_of_bytes()); }

TEST_F(BothPaths, AgreeOnWideValuesOfEverySize) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> values(4001);
  for (uint64_t& value : values) value = static_cast<int64_t>(random()) >> random() % 64;
  for (size_t i = 0; i < 2000; ++i) {
    values[i] = std::bit_cast<uint64_t>(
        std::ldexp(static_cast<int64_t>(random()), static_cast<int>(random() % 300) - 220));
  }
  expect_same_in_every_type(values);
  expect_same_in_every_type(std::vector<uint32_t>(values.begin(), values.end()));
}

TEST_F(BothPaths, AgreeOnCoefficients) {
  std::mt19937 random(1);
  std::vector<float> scales(1 << 16), biases(1 << 16);
  std::vector<int64_t> zero_points(1 << 16);
  std::vector<uint32_t> halves(1 << 16);
  for (size_t i = 0; i < scales.size(); ++i) {
    // Whole scales make ties of some values.
    scales[i] = static_cast<float>(1 + random() % 6) / (i % 2 == 0 ? 1.0F : 7.0F);
    biases[i] = static_cast<float>(random() % 100) / 9;
    zero_points[i] = static_cast<int64_t>(random() % 2);
    halves[i] = i << 16;
  }
  for (const int shift : {0, 5, Coefficients::kShared}) {
    const Coefficients coefficients{scales.data(), biases.data(), zero_points.data(), shift};
    EXPECT_TRUE(Comparison(TB_FLOAT32, TB_FLOAT32, kScale).agrees_on(halves, coefficients));
    for (const int32_t type : kShortIntegers) {
      EXPECT_TRUE(Comparison(type, TB_FLOAT32, kQuantize).agrees_on(halves, coefficients));
      EXPECT_TRUE(Comparison(type, TB_FLOAT32, kQuantizeAway).agrees_on(halves, coefficients));
      const Comparison both(TB_FLOAT32, type, kDequantize);
      EXPECT_TRUE(element_type(type).bits == 16
                      ? both.agrees_on(every_pair_of_bytes(), coefficients)
                      : both.agrees_on(every_byte(), coefficients));
    }
  }
}

struct Target {
  int32_t type;
  Conversion::Rules rules = {};
  const char* how = "";
};

void PrintTo(const Target& target, std::ostream* out) {
  *out << element_type(target.type).name << target.how;
}

class FromFloat32 : public BothPaths, public testing::WithParamInterface<Target> {
 protected:
  // Compares every `step`th value.
  static void expect_same(uint32_t step) {
    const Comparison both(GetParam().type, TB_FLOAT32, GetParam().rules);
    ASSERT_TRUE(both.compares_two_paths());
    std::vector<uint32_t> values(1 << 13);
    for (uint64_t first = 0; first <= UINT32_MAX; first += uint64_t{step} * values.size()) {
      // Four at a time, since this file is not optimized.
      using Four = uint32_t __attribute__((vector_size(16), may_alias, aligned(4)));
      Four bits = Four{0, 1, 2, 3} * step + static_cast<uint32_t>(first);
      auto* four = reinterpret_cast<Four*>(values.data());
      for (const Four* end = four + values.size() / 4; four != end; bits += 4 * step)
        *four++ = bits;
      ASSERT_TRUE(both.agrees_on(values, kShared));
    }
  }
};

TEST_P(FromFloat32, PathsAgreeOnASample) {
  expect_same(1 << 15);  // every tie of bfloat16 and the 8-bit floats
  expect_same(32749);
}

// Each takes some seconds. Run them with --gtest_also_run_disabled_tests.
TEST_P(FromFloat32, DISABLED_PathsAgreeOnEveryValue) { expect_same(1); }

constexpr Target kTargets[] = {
    {TB_FLOAT16},
    {TB_BFLOAT16},
    {TB_FLOAT8_E4M3FN},
    {TB_FLOAT8_E5M2},
    {TB_INT8, kQuantize, "_quantized"},
    {TB_INT8, kQuantizeAway, "_quantized_away"},
    {TB_FLOAT8_E4M3FNUZ},
    {TB_FLOAT8_E5M2FNUZ},
    {TB_FLOAT8_E4M3},
    {TB_FLOAT8_E3M4},
    {TB_FLOAT8_E4M3B11FNUZ},
    {TB_FLOAT4_E2M1FN},
    {TB_FLOAT8_E4M3FN, kSaturate, "_saturated"},
    {TB_FLOAT32, kScale, "_scaled"},
    {TB_FLOAT64},
    {TB_INT32},
    {TB_INT16},
    {TB_UINT16},
    {TB_INT8},
    {TB_UINT8},
    {TB_INT4},
    {TB_UINT8, kQuantize, "_quantized"},
    {TB_INT16, kQuantize, "_quantized"},
    {TB_UINT16, kQuantizeAway, "_quantized_away"},
    {TB_INT4, kQuantize, "_quantized"},
};

INSTANTIATE_TEST_SUITE_P(Kernels, FromFloat32, testing::ValuesIn(kTargets),
                         testing::PrintToStringParamName());

TEST(Packing, KeepsEveryNibbleInItsPlace) {
  const std::vector<uint8_t> packed = every_byte();
  for (const int32_t id : {TB_INT4, TB_UINT4}) {
    std::vector<int8_t> expected;
    for (const uint8_t byte : packed) {
      for (const int code : {byte & 15, byte >> 4}) {
        expected.push_back(static_cast<int8_t>(id == TB_INT4 && code >= 8 ? code - 16 : code));
      }
    }
    std::vector<int8_t> unpacked(expected.size());
    std::vector<uint8_t> repacked(packed.size());
    auto* values = reinterpret_cast<std::byte*>(unpacked.data());
    unpack_bytes(reinterpret_cast<const std::byte*>(packed.data()), values, packed.size(),
                 element_type(id));
    pack_bytes(values, reinterpret_cast<std::byte*>(repacked.data()), packed.size(),
               element_type(id));
    EXPECT_EQ(unpacked, expected);
    EXPECT_EQ(repacked, packed);
  }
}

}  // namespace
}  // namespace tb
