// Objects of every kind to pass to any function, and the callbacks that they are owed.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/abi/library.h"

namespace test {

// Counts the callbacks that give something back, which the library owes for what it took.
struct Ledger {
  std::atomic<int> owed = 0;
  std::atomic<int> paid = 0;
  std::atomic<int> paid_in_getter = 0;
};

extern Ledger ledger;
extern thread_local bool in_getter;

void pay();

// Every tensor is [2, 3], and is called "float32" so that one `name` suits every function. That is
// also its type, unless the function needs another.
inline constexpr int64_t kDims[] = {2, 3};
inline constexpr size_t kBytes = 24;
inline constexpr TB_ArenaRequest kArenaRequest = {.size = kBytes};

extern const std::string kModel;
extern const TB_TensorSpec kTensorSpec;
extern const TB_AllocatorSpec kAllocatorSpec;
extern const TB_DelegateSpec kDelegateSpec;
extern const TB_Quantization kPerChannel;
extern const TB_Sparsity kSparsity;

// Makes an object of a TB_KIND_*, which is in the ledger if that kind can have a callback. It has
// whatever `function` needs of it.
TB_Handle new_object(int32_t kind, const std::string& function = "");

// Brings a call's handles into the state in which it can succeed.
void prepare(const std::string& function, const std::vector<TB_Handle>& handles);

}  // namespace test
