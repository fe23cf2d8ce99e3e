#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "core/kernels/walk/plan.h"

namespace tb {
namespace {

using Numbers = std::vector<int64_t>;

// Two float32 views of one memory, `shift` bytes apart. A plan never touches the bytes.
Plan plan_of(const Numbers& dims, const Numbers& to, const Numbers& from, int64_t shift = 0) {
  static std::byte memory[4096];
  const ElementType* type = &element_type(TB_FLOAT32);
  return Plan(dims, {type, memory + 2048 + shift, to.data()}, {type, memory + 2048, from.data()});
}

Numbers sizes(const Plan& plan) {
  Numbers result;
  for (const Plan::Axis& axis : plan.axes()) result.push_back(axis.size);
  return result;
}

TEST(Plan, MergesAxesThatBothEndsWalkAlike) {
  EXPECT_EQ(sizes(plan_of({2, 1, 3, 4}, {12, 7, 4, 1}, {12, 9, 4, 1})), Numbers({24, 1}));
  EXPECT_EQ(sizes(plan_of({2, 3, 4}, {1, 2, 6}, {1, 2, 6})), Numbers({24, 1}));
  EXPECT_EQ(sizes(plan_of({3, 4}, {-4, 1}, {-4, 1})), Numbers({12, 1}));
  EXPECT_EQ(sizes(plan_of({2, 3, 4}, {12, 4, 1}, {13, 4, 1})), Numbers({12, 2}));
  EXPECT_EQ(sizes(plan_of({}, {}, {})), Numbers({1, 1}));
}

TEST(Plan, NeitherMergesNorReversesAPinnedAxis) {
  const Numbers dims{2, 3, 4, 5}, strides{-60, -20, -5, -1};
  const Operand end{&element_type(TB_FLOAT32), nullptr, strides.data()};
  const Plan plan(dims, end, end, 0b10);
  ASSERT_EQ(sizes(plan), Numbers({20, 3, 2}));
  EXPECT_EQ(plan.axes()[1].dim, 1);
  EXPECT_EQ(plan.axes()[1].to_stride, -20);
  EXPECT_FALSE(plan.is_ordered());
}

TEST(Plan, PairsTheFastestAxisOfEachEnd) {
  const Plan reversed = plan_of({2, 3, 5}, {15, 5, 1}, {1, 2, 6});
  EXPECT_TRUE(reversed.is_transposed());
  EXPECT_EQ(sizes(reversed), Numbers({5, 2, 3}));
  EXPECT_FALSE(plan_of({3, 5}, {5, 1}, {0, 1}).is_transposed());
}

TEST(Plan, KeepsRowMajorOrderIfTheTargetMayRepeat) {
  const Plan tangled = plan_of({3, 5}, {1, 2}, {5, 1});
  EXPECT_TRUE(tangled.is_ordered());
  EXPECT_EQ(sizes(tangled), Numbers({5, 3}));
  EXPECT_TRUE(plan_of({3}, {0}, {1}).is_ordered());
  EXPECT_FALSE(plan_of({3, 5}, {1, 3}, {5, 1}).is_ordered());
}

TEST(Plan, SeesOverlapToTheByte) {
  for (const int64_t sign : {1, -1}) {
    EXPECT_TRUE(plan_of({8}, {1}, {1}, sign * 31).may_overlap());
    EXPECT_FALSE(plan_of({8}, {1}, {1}, sign * 32).may_overlap());
  }
  EXPECT_TRUE(plan_of({8}, {-1}, {1}, 59).may_overlap());
  EXPECT_FALSE(plan_of({8}, {-1}, {1}, 60).may_overlap());
}

TEST(Plan, TellsInterleavedEndsApart) {
  EXPECT_FALSE(plan_of({8}, {2}, {2}, 4).may_overlap());
  EXPECT_TRUE(plan_of({8}, {2}, {2}, 5).may_overlap());
  EXPECT_FALSE(plan_of({8, 4}, {8, 1}, {8, 1}, 16).may_overlap());
  EXPECT_TRUE(plan_of({8, 4}, {8, 1}, {8, 1}, 12).may_overlap());
  EXPECT_TRUE(plan_of({8, 4}, {8, 1}, {8, 1}, 20).may_overlap());
}

TEST(Plan, IsInPlaceOnlyIfEachElementIsItsOwnSource) {
  EXPECT_TRUE(plan_of({4, 4}, {1, -4}, {1, -4}).is_in_place());
  EXPECT_FALSE(plan_of({4, 4}, {1, 4}, {4, 1}).is_in_place());
  EXPECT_FALSE(plan_of({4, 4}, {4, 1}, {4, 1}, 4).is_in_place());
  EXPECT_FALSE(plan_of({4, 4}, {1, 1}, {1, 1}).is_in_place());
}

}  // namespace
}  // namespace tb
