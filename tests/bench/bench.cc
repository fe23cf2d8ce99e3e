// The cost of holding and converting tensors, as ratios to malloc, a plain getter and memcpy in the
// same run.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "tensorbuf/tensorbuf.h"

namespace {

constexpr int kRounds = 301;
constexpr int kCallsPerRound = 20'000;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "bench: %s\n", what);
  std::exit(1);
}

template <class Function>
Function* load(const char* library, const char* name) {
  void* module = dlopen(library, RTLD_NOW);
  void* function = module ? dlsym(module, name) : nullptr;
  if (!function) require(false, dlerror());
  return reinterpret_cast<Function*>(function);
}

template <class T>
void keep(T value) {
  asm volatile("" : : "r"(value));
}

// Each call of the result times one round, in nanoseconds per `work`.
template <class Work>
std::function<double()> timed(Work work, int calls = kCallsPerRound) {
  return [=] {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) work();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    return time.count() / calls;
  };
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The medians of each. Alternating the two spreads the machine's swings over both.
std::pair<double, double> race(const std::function<double()>& ours,
                               const std::function<double()>& peer, int rounds) {
  std::vector<double> our_times;
  std::vector<double> peer_times;
  for (int round = 0; round < rounds; ++round) {
    our_times.push_back(ours());
    peer_times.push_back(peer());
  }
  return {median(our_times), median(peer_times)};
}

void compare(const char* name, const std::function<double()>& ours, const char* peer_name,
             const std::function<double()>& peer, const char* target) {
  const auto [our_time, peer_time] = race(ours, peer, kRounds);
  std::printf("%-30s %6.1f ns   %-13s %5.1f ns   %5.2f   %s\n", name, our_time, peer_name,
              peer_time, our_time / peer_time, target);
}

#define LOAD(name) load<decltype(name)>(library, #name)

void bench_copy(const char* library, int32_t from_type, int32_t to_type, bool transposed) {
  static constexpr int64_t kDims[] = {4096, 4096};
  const auto allocate = LOAD(TB_AllocateTensor);
  const auto size = LOAD(TB_TensorByteSize);
  const auto copy = LOAD(TB_CopyTensor);
  TB_Tensor from = 0;
  TB_Tensor to = 0;
  TB_Tensor source = 0;
  require(allocate(from_type, kDims, 2, &from) == 0 && allocate(to_type, kDims, 2, &to) == 0 &&
              (transposed ? LOAD(TB_Transpose)(from, nullptr, 0, &source)
                          : LOAD(TB_Retain)(from, &source)) == 0,
          "cannot make the tensors");
  std::memset(LOAD(TB_TensorMutableData)(from), 0x3C, size(from));

  // memcpy reads and writes as many bytes in all as the copy does.
  const int64_t traffic = size(from) + size(to);
  std::vector<char> plain(traffic, 1);
  const auto [ours, peer] = race(
      timed([=] { require(copy(to, source, 0) == 0, "a copy failed"); }, 1),
      timed([&] { keep(std::memcpy(plain.data(), &plain[traffic / 2], traffic / 2)); }, 1), 15);
  const auto name = LOAD(TB_TypeName);
  std::printf("%-10s to %-14s %-11s %5.1f GB/s   %9.2f\n", name(from_type), name(to_type),
              transposed ? "transposed" : "", static_cast<double>(traffic) / ours, peer / ours);
  for (const TB_Tensor tensor : {from, to, source}) LOAD(TB_Release)(tensor);
}

void bench_copies(const char* library) {
  std::printf("\n%-40s %10s   %9s\n", "4096x4096", "traffic", "of memcpy");
  for (const int32_t half : {TB_FLOAT16, TB_BFLOAT16}) {
    bench_copy(library, TB_FLOAT32, half, false);
    bench_copy(library, half, TB_FLOAT32, false);
  }
  bench_copy(library, TB_UINT8, TB_FLOAT32, false);
  bench_copy(library, TB_FLOAT32, TB_FLOAT8_E4M3FN, false);
  bench_copy(library, TB_FLOAT32, TB_FLOAT32, true);
}

void bench_calls(const char* library) {
  const auto allocate = LOAD(TB_AllocateTensor);
  const auto wrap = LOAD(TB_NewTensor);
  const auto slice = LOAD(TB_Slice);
  const auto retain = LOAD(TB_Retain);
  const auto release = LOAD(TB_Release);
  const auto data = LOAD(TB_TensorData);
  const auto dim = LOAD(TB_Dim);
  const auto live_handles = LOAD(TB_LiveHandleCount);
  const auto plain_getter = load<void*(void* const*)>(PLAIN_GETTER_PATH, "plain_getter");

  static constexpr int64_t kDims[] = {4, 4};
  static float values[16];
  static void* const plain_object = values;
  static int64_t deallocations = 0;
  const TB_Deallocator count_deallocation = [](void*, size_t, void*) { ++deallocations; };
  TB_Tensor held = 0;
  require(allocate(TB_FLOAT32, kDims, 2, &held) == 0, "cannot allocate");

  const auto malloc_free = timed([] {
    void* block = std::malloc(sizeof values);
    keep(block);
    std::free(block);
  });
  const auto plain = timed([=] { keep(plain_getter(&plain_object)); });
  const auto made_and_released = [=](auto make) {
    return timed([=] {
      TB_Tensor tensor = 0;
      require(make(&tensor) == 0 && release(tensor) == 0, "a call failed");
    });
  };

  std::printf("%-30s %9s   %-13s %8s   %5s   %s\n", "4x4 float32", "median", "against", "median",
              "ratio", "target");
  compare("allocate + release",
          made_and_released([=](TB_Tensor* out) { return allocate(TB_FLOAT32, kDims, 2, out); }),
          "malloc + free", malloc_free, "at most 3");
  compare("wrap + release", made_and_released([=](TB_Tensor* out) {
            return wrap(TB_FLOAT32, kDims, 2, values, sizeof values, count_deallocation, nullptr,
                        out);
          }),
          "malloc + free", malloc_free, "at most 3");
  compare("retain + release", made_and_released([=](TB_Tensor* out) { return retain(held, out); }),
          "malloc + free", malloc_free, "");
  compare("slice + release",
          made_and_released([=](TB_Tensor* out) { return slice(held, 0, 1, 2, 1, out); }),
          "malloc + free", malloc_free, "");
  compare("TB_TensorData", timed([=] { keep(data(held)); }), "plain getter", plain, "at most 2");
  compare("TB_Dim", timed([=] { keep(dim(held, 1)); }), "plain getter", plain, "");

  require(data(held) && dim(held, 1) == 4 && release(held) == 0, "a getter failed");
  require(live_handles() == 0 && deallocations == int64_t{kRounds} * kCallsPerRound,
          "something was not freed exactly once");
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "usage: bench path/to/libtensorbuf.so");
  // glibc takes cheaper paths until a process has started a thread, and real hosts have.
  std::thread([] {}).join();
  bench_calls(argv[1]);
  bench_copies(argv[1]);
}
