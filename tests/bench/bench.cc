// The cost of holding a tensor, as ratios to malloc and to a plain getter in the same run.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>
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
std::function<double()> timed(Work work) {
  return [work] {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCallsPerRound; ++i) work();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    return time.count() / kCallsPerRound;
  };
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Alternating the two spreads the machine's swings over both.
void compare(const char* name, const std::function<double()>& ours, const char* peer_name,
             const std::function<double()>& peer, const char* target) {
  std::vector<double> our_times;
  std::vector<double> peer_times;
  for (int round = 0; round < kRounds; ++round) {
    our_times.push_back(ours());
    peer_times.push_back(peer());
  }
  std::printf("%-30s %6.1f ns   %-13s %5.1f ns   %5.2f   %s\n", name, median(our_times), peer_name,
              median(peer_times), median(our_times) / median(peer_times), target);
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "usage: bench path/to/libtensorbuf.so");
  // glibc takes cheaper paths until a process has started a thread, and real hosts have.
  std::thread([] {}).join();

#define LOAD(name) load<decltype(name)>(argv[1], #name)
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
