// Threads that keep the library busy until the process ends.
#ifndef TENSORBUF_TESTS_PLUGINS_LOAD_HPP_
#define TENSORBUF_TESTS_PLUGINS_LOAD_HPP_

#include <functional>
#include <latch>
#include <memory>
#include <thread>

#include "support.hpp"

inline void use_plugin_memory(void* plugin) {
  int freed = 0;
  const bool is_whole = values(count_in(plugin, TB_MEMORY_KEEP_MODULE, freed)) == Floats{0, 1, 2};
  CHECK(is_whole && freed == 1);
}

inline void use_a_delegate(void* plugin) {
  TB_Delegate handle = 0;
  check(IN(plugin, plugin_new_delegate)(&handle));
  const auto device = tensorbuf::Delegate::adopt(handle);
  const auto storage = device.wrap(SEVENS, 8, tensorbuf::Allocator::pool(4096));
  CHECK(values(Tensor::create({TB_FLOAT32, {2}}, storage)) == Floats{7, 7});
}

inline void wait_for_a_fence() {
  int freed = 0;
  const Tensor tensor = lend(freed);
  const auto work = tensorbuf::new_fence();
  const Tensor workers = tensor.attach_fence(work.second, TB_ACCESS_WRITE);
  const std::jthread worker([&] {
    *workers.base<float>() = 9;
    work.first.succeed();
  });
  CHECK(values(tensor) == Floats{9, 2, 3});
}

inline void fail_and_export() {
  CHECK(fails(TB_Release(12345), TB_CODE_INVALID_ARGUMENT, ""));
  int freed = 0;
  const bool is_whole = lend(freed).storage().to_buffer()->length == 12;
  CHECK(is_whole && freed == 1);
}

// Large enough for the library to start its own threads, if there are two CPUs.
inline void copy_in_parallel() {
  constexpr int64_t kCount = 2 << 20;
  int freed = 0;
  const Tensor copy = lend(freed).slice(0, 1, 1).broadcast({kCount}).clone().clone(TB_FLOAT64);
  CHECK(copy.base<double>()[0] == 2 && copy.base<double>()[kCount - 1] == 2 && freed == 1);
}

inline std::vector<std::function<void()>> all_jobs(void* plugin) {
  return {[=] { use_plugin_memory(plugin); }, [=] { use_a_delegate(plugin); }, wait_for_a_fence,
          fail_and_export, copy_in_parallel};
}

// Returns when each job has a thread that has done it once, and goes on doing it.
inline void start_load(void* plugin) {
  const auto jobs = all_jobs(plugin);
  const auto running = std::make_shared<std::latch>(jobs.size());
  for (const auto& job : jobs) {
    std::thread([job, running] {
      job();
      running->count_down();
      for (;;) job();
    }).detach();
  }
  running->wait();
}

#endif
