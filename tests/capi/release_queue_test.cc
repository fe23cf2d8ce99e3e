#include <chrono>
#include <future>
#include <numeric>
#include <thread>
#include <utility>

#include "tests/capi/files.h"
#include "tests/capi/support.h"

namespace test {
namespace {

using namespace std::chrono_literals;
using Tokens = std::vector<uint64_t>;

int32_t lent_memory[4];

Handle lend(TB_ReleaseQueue queue, uint64_t token, uint32_t flags = 0) {
  return make(TB_NewQueuedStorage, lent_memory, sizeof lent_memory, queue, token, flags);
}

Tokens drain(TB_ReleaseQueue queue, int64_t timeout_ns = 0, size_t capacity = 16) {
  Tokens tokens(capacity);
  size_t count = SIZE_MAX;
  ok(TB_DrainReleaseQueue(queue, timeout_ns, tokens.data(), capacity, &count));
  tokens.resize(count);
  return tokens;
}

int descriptor_of(TB_ReleaseQueue queue) {
  int32_t descriptor = -1;
  ok(TB_GetPollDescriptor(queue, &descriptor));
  return descriptor;
}

bool is_readable(TB_ReleaseQueue queue) { return polls_readable(descriptor_of(queue)); }

TEST_CASE("a fence's token is queued once, however the fence ends") {
  const Handle queue = make(TB_NewReleaseQueue);
  TB_Signal signal = 0;
  TB_Fence fence = 0;
  ok(TB_NewFence(&signal, &fence));
  ok(TB_QueueOnFenceDone(fence, queue, 7));
  CHECK(drain(queue).empty());
  CHECK(TB_WaitForFence(fence, 0) == TB_STATUS_TIMED_OUT);

  SECTION("it succeeds on another thread") {
    const std::jthread worker([signal] { TB_SignalFence(signal, 0); });
    CHECK(drain(queue, -1) == Tokens{7});
    CHECK(TB_WaitForFence(fence, 0) == 0);
  }
  SECTION("its work runs out of time") {
    ok(TB_SignalFence(signal, TB_STATUS_TIMED_OUT));
    ok(TB_QueueOnFenceDone(fence, queue, 8));
    CHECK(is_readable(queue));
    CHECK(drain(queue) == Tokens{7, 8});
    CHECK(TB_GetCode(TB_WaitForFence(fence, 0)) == TB_CODE_DEADLINE_EXCEEDED);
    CHECK(TB_WaitForFence(fence, 0) != TB_STATUS_TIMED_OUT);
  }
  SECTION("its handles are released") {
    ok(TB_Release(std::exchange(fence, 0)));
    ok(TB_Release(std::exchange(signal, 0)));
    CHECK(drain(queue) == Tokens{7});
  }
  ok(TB_Release(fence));
  ok(TB_Release(signal));
  CHECK(drain(queue).empty());
}

TEST_CASE("a fence may outlive the queue that watches it") {
  TB_Signal signal = 0;
  TB_Fence fence = 0;
  ok(TB_NewFence(&signal, &fence));
  ok(TB_QueueOnFenceDone(fence, make(TB_NewReleaseQueue), 7));
  CHECK(TB_SignalFence(signal, 0) == 0);
  ok(TB_Release(fence));
  ok(TB_Release(signal));
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "A token is queued once, when the last reference goes") {
  const Handle queue = make(TB_NewReleaseQueue);
  CHECK(TB_HandleKind(queue) == TB_KIND_RELEASE_QUEUE);
  Handle tensor = strided(lend(queue, UINT64_MAX), {4}, {});
  CHECK(TB_TensorMutableData(tensor) == &lent_memory[0]);
  CHECK(spec_of(tensor).allocation_type == TB_ALLOCATION_CUSTOM);
  CHECK_FAILS(lend(queue, 1, TB_MEMORY_KEEP_MODULE), kInvalid, "flag");
  CHECK(drain(queue).empty());
  tensor.release();
  CHECK(drain(queue) == Tokens{UINT64_MAX});
  CHECK(drain(queue).empty());
  CHECK(TB_StorageMutableData(lend(queue, 0, TB_MEMORY_READ_ONLY)) == nullptr);
  CHECK(drain(queue) == Tokens{0});
}

TEST_CASE_METHOD(NoLeaks,
                 "Tokens come oldest first, and the descriptor is readable until the end") {
  const Handle queue = make(TB_NewReleaseQueue);
  CHECK_FALSE(is_inherited(descriptor_of(queue)));
  Handle made_first = lend(queue, 9);
  CHECK_FALSE(is_readable(queue));
  for (const uint64_t token : {5, 5, 3}) lend(queue, token).release();
  made_first.release();
  CHECK_FAILS(drain(queue, 0, 0), kInvalid);
  CHECK(drain(queue, 0, 3) == Tokens{5, 5, 3});
  CHECK(is_readable(queue));
  CHECK(drain(queue, -1, 1) == Tokens{9});
  CHECK_FALSE(is_readable(queue));
}

TEST_CASE_METHOD(NoLeaks, "Draining waits for a token, or for the whole timeout") {
  const Handle queue = make(TB_NewReleaseQueue);
  const auto start = std::chrono::steady_clock::now();
  CHECK(drain(queue, 20'500'000).empty());
  CHECK(std::chrono::steady_clock::now() - start >= 20'500us);
  for (const int64_t timeout : Dims{-1, INT64_MIN, INT64_MAX}) {
    auto drained = std::async(std::launch::async, [&] { return drain(queue, timeout); });
    CHECK(drained.wait_for(10ms) == std::future_status::timeout);
    lend(queue, 7).release();
    CHECK(drained.get() == Tokens{7});
  }
}

TEST_CASE_METHOD(NoLeaks, "Releasing a handle stops the thread that drains through it, only") {
  const Handle queue = make(TB_NewReleaseQueue);
  auto patient = std::async(std::launch::async, [&] { return drain(queue, -1); });
  // A thread that is slow to start finds a released handle instead, so try until one was waiting.
  int32_t code = kInvalid;
  while (code == kInvalid) {
    const TB_ReleaseQueue own = make(TB_Retain, queue).take();
    std::thread stopped([&] { code = outcome([&] { return drain(own, -1); }).code; });
    std::this_thread::sleep_for(10ms);
    ok(TB_Release(own));
    stopped.join();
  }
  CHECK(code == TB_CODE_CANCELLED);
  CHECK_FALSE(is_readable(queue));
  lend(queue, 7).release();
  CHECK(patient.get() == Tokens{7});
}

TEST_CASE_METHOD(NoLeaks, "Storages may outlive their queue, whose tokens are then dropped") {
  const int64_t descriptors = open_descriptors();
  Handle queue = make(TB_NewReleaseQueue);
  CHECK(open_descriptors() == descriptors + 1);
  lend(queue, 1).release();
  Handle storage = lend(queue, 2);
  queue.release();
  CHECK(TB_StorageSize(storage) == 16);
  storage.release();
  CHECK(open_descriptors() == descriptors);
}

TEST_CASE_METHOD(NoLeaks, "Many threads' tokens each reach one of several drainers") {
  constexpr uint64_t kEach = 2000;
  const Handle queue = make(TB_NewReleaseQueue);
  Tokens seen[2];
  {
    std::vector<std::jthread> threads;
    for (const uint64_t half : {0, 1}) {
      threads.emplace_back([&, half] {
        for (uint64_t i = 0; i < kEach; ++i) lend(queue, half * kEach + i).release();
      });
      threads.emplace_back([&, half] {
        while (seen[half].size() < kEach) seen[half].push_back(drain(queue, -1, 1).at(0));
      });
    }
  }
  Tokens all(2 * kEach);
  std::iota(all.begin(), all.end(), 0);
  seen[0].insert(seen[0].end(), seen[1].begin(), seen[1].end());
  std::sort(seen[0].begin(), seen[0].end());
  CHECK((seen[0] == all));
}

}  // namespace test
