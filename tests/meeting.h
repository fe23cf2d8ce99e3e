// Letting threads wait for each other. Where there is no futex, as on Windows, GCC 12's
// std::barrier and std::latch can miss a wake-up.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace test {

class Meeting {
 public:
  explicit Meeting(int64_t threads) : threads_(threads) {}

  void arrive_and_wait() {
    std::unique_lock lock(mutex_);
    const int64_t goal = (arrivals_++ / threads_ + 1) * threads_;
    if (arrivals_ == goal) all_arrived_.notify_all();
    all_arrived_.wait(lock, [&] { return arrivals_ >= goal; });
  }

 private:
  int64_t threads_, arrivals_ = 0;
  std::mutex mutex_;
  std::condition_variable all_arrived_;
};

}  // namespace test
