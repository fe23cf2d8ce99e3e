// Text, the status ring, thread state, and the end of a handle slot's life.
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "capi/internal/handle_table.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/base/thread.h"
#include "tensorbuf/storage.h"
#include "tests/meeting.h"

namespace tb {
namespace {

std::string message_of(TB_Status status) {
  char text[TB_MESSAGE_CAPACITY];
  copy_status_message(status, text, sizeof text);
  return text;
}

std::string repeat(const std::string& piece, int times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

class Work final : public Deferred {
 public:
  explicit Work(std::function<void()> action) : action_(std::move(action)) {}
  void run(Thread& /*thread*/) override { action_(); }

 private:
  std::function<void()> action_;
};

TEST(Text, JoinsWordsNumbersAndLists) {
  const std::vector<int64_t> dims = {2, INT64_MIN};
  EXPECT_EQ(concat("a", -1, std::span<const int64_t>(dims), SIZE_MAX),
            "a-1[2, -9223372036854775808]18446744073709551615");
}

TEST(Text, KnowsUtf8) {
  for (const char* valid : {"", "plain", "é€😀", "\xF4\x8F\xBF\xBF"}) EXPECT_TRUE(is_utf8(valid));
  for (const char* invalid :
       {"\x80", "\xC3", "a\xE2\x82", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"}) {
    EXPECT_FALSE(is_utf8(invalid)) << tb::quote(invalid);
  }
}

TEST(Text, QuotingEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(tb::quote("é \"q\" \\"), R"("é \"q\" \\")");
  EXPECT_EQ(tb::quote({"\n\x1b\x7f\0", 4}), R"("\x0a\x1b\x7f\x00")");
  EXPECT_EQ(tb::quote("\xC2\x9B \xE2\x82"), R"("\xc2\x9b \xe2\x82")");
}

// U+2028 to U+202E and U+2066 to U+2069, but not the characters on either side of them.
TEST(Text, QuotingEscapesWhatBreaksALineOrReversesIt) {
  for (int last = 0xA7; last <= 0xAF; ++last) {
    const std::string text = {'\xE2', '\x80', static_cast<char>(last)};
    EXPECT_EQ(tb::quote(text).starts_with(R"("\xe2\x80\xa)"), last >= 0xA8 && last <= 0xAE) << last;
  }
  for (int last = 0xA5; last <= 0xAA; ++last) {
    const std::string text = {'\xE2', '\x81', static_cast<char>(last)};
    EXPECT_EQ(tb::quote(text).starts_with(R"("\xe2\x81\xa)"), last >= 0xA6 && last <= 0xA9) << last;
  }
}

TEST(Text, QuotingKeepsBothEndsOfALongTextAndLeavesRoomInAMessage) {
  for (const char* piece : {"a", "€", "😀", "\n", "\xFF"}) {
    const std::string text = tb::quote("<" + repeat(piece, 2000) + ">");
    EXPECT_TRUE(text.starts_with("\"<") && text.ends_with(">\"") && is_utf8(text)) << text;
    EXPECT_LT(text.size(), TB_MESSAGE_CAPACITY / 2) << text;
  }
}

TEST(Status, CutsItsPiecesBetweenCharacters) {
  const std::string text = message_of(new_status(TB_CODE_INTERNAL, {"x", repeat("€", 400), "y"}));
  EXPECT_TRUE(text.starts_with("x" + repeat("€", 340)));
  EXPECT_TRUE(is_utf8(text));
}

TEST(Status, WithoutAMessageTakesNoEntry) {
  const TB_Status kept = new_status(TB_CODE_INTERNAL, {"kept"});
  TB_Status timeout = 0;
  for (int i = 0; i < 5000; ++i) timeout = new_status(TB_CODE_DEADLINE_EXCEEDED, {});
  EXPECT_NE(timeout, TB_CODE_DEADLINE_EXCEEDED);
  EXPECT_EQ(message_of(timeout), "DEADLINE_EXCEEDED");
  EXPECT_EQ(message_of(kept), "kept");
}

TEST(Status, TicketsStartAgainWithoutBecomingZeroOrEvictingEarly) {
  TB_Status last = 0;
  TB_Status next = new_status(TB_CODE_INTERNAL, {"old"});
  while (next > last) last = std::exchange(next, new_status(TB_CODE_INTERNAL, {"old"}));
  EXPECT_GT(next, 0xFF);
  for (int i = 0; i < 4094; ++i) new_status(TB_CODE_INTERNAL, {"new"});
  EXPECT_EQ(message_of(last), "old");
}

TEST(Thread, DeferredWorkWaitsAndThenAllRuns) {
  Thread& thread = Thread::current();
  std::string log;
  Work inner([&] { log += "inner "; });
  Work throwing([&] {
    log += "outer ";
    thread.defer(&inner);
    throw 7;
  });
  thread.defer(&throwing);
  EXPECT_EQ(log, "");
  thread.run_deferred();
  thread.run_deferred();
  EXPECT_EQ(log, "outer inner ");
}

TEST(Thread, NestedWorkStopsGrowingTheStack) {
  Thread& thread = Thread::current();
  int left = 1000;
  int depth = 0;
  int deepest = 0;
  Work work([&] {
    deepest = std::max(deepest, ++depth);
    if (--left > 0) thread.defer(&work);
    thread.run_deferred();
    --depth;
  });
  thread.defer(&work);
  thread.run_deferred();
  EXPECT_EQ(left, 0);
  EXPECT_LE(deepest, 8);
}

TEST(Thread, ALaterThreadTakesOverAnEndedOnesState) {
  Thread* states[2] = {};
  for (Thread*& state : states) std::thread([&] { state = &Thread::current(); }).join();
  EXPECT_EQ(states[0], states[1]);
  EXPECT_NE(states[0], &Thread::current());
}

TEST(Thread, TotalsCoverMoreThreadsThanThereAreStaticStates) {
  constexpr int64_t kThreads = 100;
  const int64_t before = Thread::total(Counter::kAllocatedBytes);
  test::Meeting all_counted(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Thread::current().count(Counter::kAllocatedBytes, 3);
      all_counted.arrive_and_wait();
    });
  }
  threads.clear();
  EXPECT_EQ(Thread::total(Counter::kAllocatedBytes), before + 3 * kThreads);
  Thread::current().count(Counter::kAllocatedBytes, -3 * kThreads);
  EXPECT_EQ(Thread::total(Counter::kAllocatedBytes), before);
}

TEST(HandleTable, ASlotRetiresWithItsLastGeneration) {
  using capi::Slot;
  TB_Handle handle = 0;
  ASSERT_EQ(TB_AllocateStorage(1, 0, 0, 0, &handle), 0);
  ASSERT_EQ(TB_Release(handle), 0);
  Slot* slot = capi::find_slot(handle);
  slot->state = ~uint64_t{0} << Slot::kGenerationShift;

  TB_Handle last = 0;
  ASSERT_EQ(TB_AllocateStorage(1, 0, 0, 0, &last), 0);
  ASSERT_EQ(capi::find_slot(last), slot);
  EXPECT_LT(last, uint64_t{1} << 53);
  ASSERT_EQ(TB_Release(last), 0);
  ASSERT_EQ(TB_AllocateStorage(1, 0, 0, 0, &handle), 0);
  EXPECT_NE(capi::find_slot(handle), slot);
  EXPECT_NE(message_of(TB_Release(last)).find("released"), std::string::npos);
  EXPECT_EQ(TB_Release(handle), 0);
}

}  // namespace
}  // namespace tb
