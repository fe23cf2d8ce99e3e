// Worker threads, and the limits that they keep to.
#include "core/os/workers.h"

#include <gtest/gtest.h>
#ifdef __linux__
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "core/base/error.h"
#include "core/os/cpu_limit.h"

// Without this, TSan ends a fork's child that starts a thread.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }

namespace tb::os {
namespace {

using namespace std::chrono_literals;

bool eventually(const std::function<bool()>& condition) {
  for (const auto end = std::chrono::steady_clock::now() + 30s; !condition();) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

// Whether all the threads that a job may use were in it at once. Each worker calls `visit`.
bool all_threads_meet(const std::function<void()>& visit = [] {}) {
  const int32_t threads = max_threads();
  const auto caller = std::this_thread::get_id();
  std::atomic<int32_t> arrived = 0, met = 0;
  parallel_for(threads, 0, [&](int64_t) {
    if (std::this_thread::get_id() != caller) visit();
    ++arrived;
    met += eventually([&] { return arrived == threads; }) ? 1 : 0;
  });
  return met == threads;
}

// The pieces are slow enough for any worker to come.
bool runs_alone(int32_t cap) {
  const auto caller = std::this_thread::get_id();
  std::atomic<int> own = 0;
  parallel_for(20, cap, [&](int64_t) {
    own += std::this_thread::get_id() == caller ? 1 : 0;
    std::this_thread::sleep_for(1ms);
  });
  return own == 20;
}

bool runs_each_piece_once(int64_t pieces) {
  std::vector<int> runs(pieces);
  parallel_for(pieces, 0, [&](int64_t piece) { ++runs[piece]; });
  return runs == std::vector<int>(pieces, 1);
}

TEST(Workers, RunEachPieceOnce) {
  for (const int64_t pieces : {0, 1, 2, 3, 100'000}) EXPECT_TRUE(runs_each_piece_once(pieces));
}

TEST(Workers, KeepToEachCap) {
  const int32_t usual = max_threads();
  EXPECT_TRUE(runs_alone(1));
  set_max_threads(1);
  EXPECT_EQ(max_threads(), 1);
  EXPECT_TRUE(runs_alone(8));
  set_max_threads(INT32_MAX);
  EXPECT_LE(max_threads(), Affinity::of_this_thread().count());
  set_max_threads(0);
  EXPECT_EQ(max_threads(), usual);
}

TEST(Workers, StayAwayWhileOtherCallersFillTheCpus) {
  EXPECT_TRUE(all_threads_meet([] { EXPECT_TRUE(runs_alone(0)); }));
}

TEST(Workers, ServeManyCallersAtOnce) {
  std::vector<std::jthread> callers(6);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int round = 0; round < 200; ++round) ASSERT_TRUE(runs_each_piece_once(round));
    });
  }
}

TEST(Workers, ReadTheirCapFromText) {
  for (const char* none : {static_cast<const char*>(nullptr), "", "0"}) {
    EXPECT_EQ(parse_thread_cap(none), INT32_MAX);
  }
  EXPECT_EQ(parse_thread_cap("12"), 12);
  for (const char* bad : {"-1", "two", "2 ", "1.5", "99999999999"}) {
    EXPECT_THROW(parse_thread_cap(bad), Error) << bad;
  }
}

#ifdef __linux__
int live_workers() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    count += name == "tensorbuf" ? 1 : 0;
  }
  return count;
}

bool holds_in_a_child(const std::function<bool()>& condition) {
  const pid_t child = fork();
  if (child == 0) _exit(condition() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Workers, BlockSignalsAndLeaveTheCallersMaskAlone) {
  const auto is_blocked = [](int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return sigismember(&mask, signal) == 1;
  };
  EXPECT_TRUE(all_threads_meet([&] {
    for (const int signal : {SIGINT, SIGTERM, SIGCHLD, SIGRTMAX}) EXPECT_TRUE(is_blocked(signal));
  }));
  EXPECT_FALSE(is_blocked(SIGTERM));
}

TEST(Workers, KeepToTheCallersAffinity) {
  const auto pin = [] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  };
  std::thread([&] {
    pin();
    EXPECT_EQ(max_threads(), 1);
    EXPECT_TRUE(runs_alone(0));
  }).join();

  // A worker that was moved comes back, to every CPU of the caller's but one.
  const int32_t cpus = Affinity::of_this_thread().count();
  EXPECT_TRUE(all_threads_meet([] {
    const cpu_set_t everywhere = [] {
      cpu_set_t all{};
      sched_getaffinity(getpid(), sizeof all, &all);
      return all;
    }();
    ASSERT_EQ(sched_setaffinity(0, sizeof everywhere, &everywhere), 0);
  }));
  EXPECT_TRUE(all_threads_meet([&] { EXPECT_EQ(Affinity::of_this_thread().count(), cpus - 1); }));
}

TEST(Workers, EndWhenIdleAndComeBack) {
  ASSERT_TRUE(all_threads_meet());
  EXPECT_TRUE(eventually([] { return live_workers() == 0; }));
  EXPECT_TRUE(all_threads_meet([] { EXPECT_GE(live_workers(), 1); }));
}

TEST(Workers, StartAgainInAForksChild) {
  ASSERT_TRUE(all_threads_meet());
  EXPECT_TRUE(holds_in_a_child([] { return all_threads_meet(); }));
}

TEST(Workers, AreDoneWithoutIfNoneCanStart) {
  EXPECT_TRUE(holds_in_a_child([] {
    pthread_attr_t usual, impossible;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, size_t{1} << 60);
    pthread_setattr_default_np(&impossible);
    const bool managed = runs_alone(0);
    pthread_setattr_default_np(&usual);
    return managed && all_threads_meet();
  }));
}
#endif

}  // namespace
}  // namespace tb::os
