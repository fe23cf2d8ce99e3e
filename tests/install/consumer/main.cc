// main.c's job, through the C++ header.
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <tensorbuf/tensorbuf.hpp>

namespace {

void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

void convert(const char* from, const char* to) {
  const tensorbuf::Tensor weights = tensorbuf::File::open(from, TB_OPEN_NO_COPY).tensor("w");
  const auto shared = tensorbuf::Tensor::from_dlpack(weights.to_dlpack());
  const auto transposed = shared.transpose();
  require(shared.data() == weights.data() && tensorbuf::memory_stats().allocated_bytes == 0,
          "the tensor was copied");
  tensorbuf::save(to, {transposed.clone(TB_FLOAT16).rename("w")});
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 3, "usage: main FROM TO");
  convert(argv[1], argv[2]);
  const TB_MemoryStats stats = tensorbuf::memory_stats();
  require(stats.live_handles == 0 && stats.live_storages == 0, "something is still live");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
