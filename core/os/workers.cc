#include "core/os/workers.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <string_view>

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/os/cpu_limit.h"
#include "core/os/event.h"
#include "core/os/process.h"

namespace tb::os {
namespace {

// A worker that stayed would keep alive, and deaf to signals, a process whose own threads are gone.
constexpr int64_t kIdleNanoseconds = 1'000'000'000;

// 0 until they are set or read. Threads that race to read one all store the same value.
constinit std::atomic<int32_t> chosen_cap{0}, environment_cap{0}, cpu_quota{0};

template <class Read>
int32_t read_once(std::atomic<int32_t>& cell, Read read) {
  if (cell.load() == 0) cell.store(read());
  return cell.load();
}

// A copy needs no other thread, so it goes without while the quota cannot be read.
int32_t quota_or_one() {
  try {
    return read_once(cpu_quota, [] { return read_cpu_quota(); });
  } catch (const std::exception&) {
    return 1;
  }
}

int32_t thread_limit(const Affinity& affinity) {
  int32_t cap = chosen_cap.load();
  if (cap == 0) {
    cap = read_once(environment_cap,
                    [] { return parse_thread_cap(variable("TENSORBUF_NUM_THREADS")); });
  }
  return std::min({cap, quota_or_one(), std::max(affinity.count(), 1)});
}

// It lives on its caller's stack.
struct Job {
  RunPiece* run;
  const void* body;
  int64_t pieces;
  Affinity affinity;
  // No worker stays on this job while more threads than this are busy.
  int32_t limit;
  std::atomic<int64_t> next_piece{0};

  // Under the lock.
  int32_t max_helpers = 0, helpers = 0;
  Job* next = nullptr;

  bool has_pieces() const { return next_piece.load(std::memory_order_relaxed) < pieces; }

  bool run_next_piece() noexcept {
    const int64_t piece = next_piece.fetch_add(1, std::memory_order_relaxed);
    if (piece < pieces) run(body, piece);
    return piece < pieces;
  }
};

// A caller never waits for a worker to come, only for those that came to finish their pieces. So
// its job gets done however few workers there are, and whatever other callers do.
class Crew {
 public:
  void run(Job& job) noexcept {
    if (const int32_t missing = post(job); missing > 0) start_workers(missing);
    job_posted_.notify();
    while (job.run_next_piece()) {
    }
    withdraw(job);
    for (uint32_t seen = helper_left_.changes(); has_helpers(job); seen = helper_left_.changes()) {
      helper_left_.wait(seen, Deadline(-1));
    }
  }

 private:
  // Returns how many workers the caller should start. They already count as idle.
  int32_t post(Job& job) {
    const Locked locked(Lock::kWorkers);
    forget_parents_threads();
    job.next = jobs_;
    jobs_ = &job;
    const int32_t room = std::min(job.max_helpers, job.limit - ++busy_);
    const int32_t missing = std::max(room - idle_, 0);
    idle_ += missing;
    return missing;
  }

  void forget_parents_threads() {
    if (fork_depth_ == fork_depth()) return;
    fork_depth_ = fork_depth();
    jobs_ = nullptr;
    idle_ = busy_ = 0;
  }

  void withdraw(const Job& job) {
    const Locked locked(Lock::kWorkers);
    Job** link = &jobs_;
    while (*link != &job) link = &(*link)->next;
    *link = job.next;
    --busy_;
  }

  static bool has_helpers(const Job& job) {
    const Locked locked(Lock::kWorkers);
    return job.helpers > 0;
  }

  void start_workers(int32_t count);

  void work() {
    while (Job* job = await_job()) {
      if (job->affinity != Affinity::of_this_thread()) job->affinity.adopt();
      while (busy_.load(std::memory_order_relaxed) <= job->limit && job->run_next_piece()) {
      }
      leave(*job);
    }
  }

  // Null when the worker should end.
  Job* await_job() {
    for (const Deadline retirement(kIdleNanoseconds);;) {
      const uint32_t seen = job_posted_.changes();
      {
        const Locked locked(Lock::kWorkers);
        Job* job = join_any();
        if (job || retirement.has_passed()) {
          --idle_;
          return job;
        }
      }
      job_posted_.wait(seen, retirement);
    }
  }

  Job* join_any() {
    for (Job* job = jobs_; job; job = job->next) {
      if (job->helpers < job->max_helpers && busy_ < job->limit && job->has_pieces()) {
        ++job->helpers;
        ++busy_;
        return job;
      }
    }
    return nullptr;
  }

  void leave(Job& job) {
    {
      const Locked locked(Lock::kWorkers);
      --job.helpers;
      --busy_;
      ++idle_;
    }
    helper_left_.notify();
  }

  ChangeCounter job_posted_, helper_left_;

  // Written under the lock.
  Job* jobs_ = nullptr;
  int32_t idle_ = 0;
  std::atomic<int32_t> busy_{0};  // callers and workers
  uint32_t fork_depth_ = 0;
};

constinit Crew crew;

void Crew::start_workers(int32_t count) {
  while (count > 0 && start_background_thread([] { crew.work(); })) --count;
  const Locked locked(Lock::kWorkers);
  idle_ -= count;
}

}  // namespace

void set_max_threads(int32_t cap) noexcept { chosen_cap.store(cap); }

int32_t parse_thread_cap(const char* text) {
  const std::string_view digits = text ? text : "";
  if (digits.empty()) return INT32_MAX;
  int32_t cap = -1;
  if (std::from_chars(digits.begin(), digits.end(), cap).ptr != digits.end() || cap < 0) {
    fail(TB_CODE_FAILED_PRECONDITION, "the environment variable TENSORBUF_NUM_THREADS is ",
         quote(digits), ", but must be a number of threads, or 0 for no cap");
  }
  return cap == 0 ? INT32_MAX : cap;
}

int32_t max_threads() { return thread_limit(Affinity::of_this_thread()); }

void run_pieces(int64_t pieces, int32_t thread_cap, RunPiece* run, const void* body) {
  const int64_t wanted = thread_cap == 0 ? pieces : std::min<int64_t>(pieces, thread_cap);
  if (wanted > 1) {
    const Affinity affinity = Affinity::of_this_thread();
    if (const int32_t limit = thread_limit(affinity); limit > 1) {
      // The system would often wake a worker on its caller's CPU, where they take turns.
      Job job{run, body, pieces, affinity.without_current_cpu(), limit};
      job.max_helpers = static_cast<int32_t>(std::min<int64_t>(wanted, limit)) - 1;
      return crew.run(job);
    }
  }
  for (int64_t piece = 0; piece < pieces; ++piece) run(body, piece);
}

}  // namespace tb::os
