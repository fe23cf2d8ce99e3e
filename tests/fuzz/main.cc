// libFuzzer's entry points. One program serves every parser: `--target=NAME` picks it.
#include <array>
#include <span>
#include <string>

#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace {

struct Target {
  std::string_view name;
  void (*run)(fuzz::Input);
};

constexpr std::array<Target, 10> kTargets{{{"safetensors", fuzz::safetensors},
                                           {"shard_index", fuzz::shard_index},
                                           {"npy", fuzz::npy},
                                           {"npz", fuzz::npz},
                                           {"gguf", fuzz::gguf},
                                           {"tflite", fuzz::tflite},
                                           {"pytorch", fuzz::pytorch},
                                           {"onnx", fuzz::onnx},
                                           {"tensor_proto", fuzz::tensor_proto},
                                           {"sparsity", fuzz::sparsity}}};

const Target* chosen = nullptr;

}  // namespace

// libFuzzer leaves alone the arguments that start with two dashes.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  for (const char* argument : std::span(*arguments, *count)) {
    for (const Target& target : kTargets) {
      if (argument == std::string("--target=").append(target.name)) chosen = &target;
    }
  }
  if (!chosen) fuzz::fail("no --target=NAME names a parser");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run(fuzz::Input({reinterpret_cast<const char*>(data), size}));
  TB_MemoryStats stats{.struct_size = sizeof stats};
  tensorbuf::check(TB_GetMemoryStats(&stats));
  EXPECT(stats.live_handles == 0 && stats.live_storages == 0);
  EXPECT(stats.allocated_bytes == 0 && stats.wrapped_bytes == 0 && stats.mapped_bytes == 0);
  return 0;
}
