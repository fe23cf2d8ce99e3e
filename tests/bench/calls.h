// What the benchmarks of single calls share. Each is named WORK/CONTESTANT, as bench.py asks for
// it.
#ifndef TENSORBUF_TESTS_BENCH_CALLS_H_
#define TENSORBUF_TESTS_BENCH_CALLS_H_

#include <benchmark/benchmark.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

// Every call is about a 4x4 float32 tensor.
inline constexpr int64_t kDims[] = {4, 4};
alignas(64) inline float elements[16];

inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "calls: %s\n", what);
  std::_Exit(1);
}

template <class Call>
void repeat(benchmark::State& state, Call call) {
  for ([[maybe_unused]] auto _ : state) call();
}

// The count is fixed, because a slow first call would settle a searched one at 1.
template <class Call>
benchmark::internal::Benchmark* add_call(const char* name, Call call, int count = 50'000) {
  return benchmark::RegisterBenchmark(name, repeat<Call>, call)->Iterations(count);
}

#endif
