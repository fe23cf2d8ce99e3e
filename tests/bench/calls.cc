// The cost of holding a tensor, and the yardsticks: malloc, a plain getter and a cache miss.
#include "calls.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "tensorbuf/tensorbuf.h"

extern "C" void* plain_getter(void* const* object);

namespace {

constexpr size_t kMillion = 1'000'000;
// Calls in a round that is slow to start.
constexpr int kLongCount = 200'000;

void check(TB_Status status) { require(status == 0, "a call of tensorbuf failed"); }

TB_Tensor allocate() {
  TB_Tensor tensor = 0;
  check(TB_AllocateTensor(TB_FLOAT32, kDims, 2, &tensor));
  return tensor;
}

void allocate_and_release() { check(TB_Release(allocate())); }

void wrap_and_release() {
  TB_Tensor tensor = 0;
  const TB_Deallocator ignore = [](void*, size_t, void*) {};
  check(TB_NewTensor(TB_FLOAT32, kDims, 2, elements, sizeof elements, ignore, nullptr, &tensor));
  check(TB_Release(tensor));
}

void malloc_and_free() {
  void* block = std::malloc(sizeof elements);
  benchmark::DoNotOptimize(reinterpret_cast<uintptr_t>(block));
  std::free(block);
}

// The calls on a live tensor. Each returns an even number that comes from the call's result.

uint64_t get_data(TB_Tensor tensor) { return reinterpret_cast<uintptr_t>(TB_TensorData(tensor)); }

uint64_t get_dim(TB_Tensor tensor) { return TB_Dim(tensor, 1); }

uint64_t retain_and_release(TB_Tensor tensor) {
  TB_Tensor other = 0;
  check(TB_Retain(tensor, &other));
  return TB_Release(other);
}

uint64_t slice_and_release(TB_Tensor tensor) {
  TB_Tensor rows = 0;
  check(TB_Slice(tensor, 0, 1, 2, 1, &rows));
  return TB_Release(rows);
}

// Live tensors, released in the order of their making.
class Crowd {
 public:
  explicit Crowd(size_t size) : tensors_(size) { std::ranges::generate(tensors_, allocate); }
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;
  ~Crowd() { std::ranges::for_each(tensors_, TB_Release); }

  const std::vector<TB_Tensor>& tensors() const { return tensors_; }

 private:
  std::vector<TB_Tensor> tensors_;
};

// Calls on each of a million items in random order. Each call's result picks the next item, so
// that the processor cannot overlap their cache misses.
template <class Item, class Call>
void visit(benchmark::State& state, std::vector<Item> items, Call call) {
  std::ranges::shuffle(items, std::minstd_rand());
  size_t next = 0;
  repeat(state, [&] { next += 1 + (call(items[next]) & 1); });
  require(next == static_cast<size_t>(state.iterations()), "a call gave a wrong result");
}

template <uint64_t (*Call)(TB_Tensor)>
void visit_one(benchmark::State& state) {
  const Crowd one(1);
  visit(state, std::vector(kMillion, one.tensors()[0]), Call);
}

template <uint64_t (*Call)(TB_Tensor)>
void visit_million(benchmark::State& state) {
  const Crowd crowd(kMillion);
  visit(state, crowd.tensors(), Call);
}

// One load from a million blocks of the most that a handle may cost.
void cache_miss(benchmark::State& state) {
  struct Block {
    uint64_t words[32] = {};
  };
  const std::vector<Block> blocks(kMillion);
  std::vector<const Block*> addresses(kMillion);
  std::ranges::transform(blocks, addresses.begin(), [](const Block& block) { return &block; });
  visit(state, addresses, [](const Block* block) { return block->words[0]; });
}

template <size_t kLive>
void allocate_beside(benchmark::State& state) {
  const Crowd crowd(kLive);
  repeat(state, [] { allocate_and_release(); });
}

double resident_bytes() {
  double size = 0;
  double resident = 0;
  require(!(std::ifstream("/proc/self/statm") >> size >> resident).fail(), "cannot read statm");
  return resident * getpagesize();
}

// Right only once in a process, since the library reuses what it has freed.
void bytes_per_handle(benchmark::State& state) {
  repeat(state, [&] {
    const double before = resident_bytes();
    {
      const Crowd crowd(kMillion);
      const double each = (resident_bytes() - before) / kMillion;
      state.counters["bytes"] = each - sizeof elements - sizeof(TB_Tensor);
    }
    state.counters["kept"] = resident_bytes() - before;
  });
}

void add_calls(TB_Tensor held) {
  static void* const plain_object = elements;
  add_call("allocate/tensorbuf", [] { allocate_and_release(); });
  add_call("wrap/tensorbuf", [] { wrap_and_release(); });
  add_call("retain/tensorbuf", [=] { check(TB_Status(retain_and_release(held))); });
  add_call("slice/tensorbuf", [=] { check(TB_Status(slice_and_release(held))); });
  add_call("data/tensorbuf", [=] { benchmark::DoNotOptimize(get_data(held)); });
  add_call("dim/tensorbuf", [=] { benchmark::DoNotOptimize(get_dim(held)); });
  add_call("plain/malloc", [] { malloc_and_free(); });
  add_call("plain/getter", [] { benchmark::DoNotOptimize(plain_getter(&plain_object)); });
  add_call("two threads/tensorbuf", [] { allocate_and_release(); }, kLongCount)->Threads(2);
  add_call("two threads/malloc", [] { malloc_and_free(); }, kLongCount)->Threads(2);
}

void add_crowds() {
  static constexpr std::pair<const char*, void (*)(benchmark::State&)> kCrowds[] = {
      {"allocate/one", allocate_beside<1>},
      {"allocate/million", allocate_beside<kMillion>},
      {"retain/one", visit_one<retain_and_release>},
      {"retain/million", visit_million<retain_and_release>},
      {"slice/one", visit_one<slice_and_release>},
      {"slice/million", visit_million<slice_and_release>},
      {"data/one", visit_one<get_data>},
      {"data/million", visit_million<get_data>},
      {"dim/one", visit_one<get_dim>},
      {"dim/million", visit_million<get_dim>},
      {"plain/miss", cache_miss}};
  for (const auto& [name, run] : kCrowds)
    benchmark::RegisterBenchmark(name, run)->Iterations(kLongCount);
  benchmark::RegisterBenchmark("bytes/million", bytes_per_handle)->Iterations(1);
}

}  // namespace

int main(int argc, char** argv) {
  // glibc takes cheaper paths until a process has started a thread, and real hosts have.
  std::thread([] {}).join();
  benchmark::Initialize(&argc, argv);
  const TB_Tensor held = allocate();
  require(get_data(held) != 0 && get_dim(held) == 4, "a getter failed");
  add_calls(held);
  add_crowds();
  benchmark::RunSpecifiedBenchmarks();
  check(TB_Release(held));
  require(TB_LiveHandleCount() == 0, "a handle leaked");
}
