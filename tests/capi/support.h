// What the tests of the C ABI share. A failed call becomes an exception, which CHECK_FAILS reads.
#pragma once

#include <atomic>
#include <catch2/catch.hpp>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorbuf/tensorbuf.h"

// CHECK_FAILS(call, code, words...): the call fails with that code and a message with those words.
#define CHECK_FAILS(call, ...) \
  CHECK(::test::outcome([&] { return call; }) == ::test::expected(__VA_ARGS__))

namespace test {

using Dims = std::vector<int64_t>;
using Ints = std::vector<int32_t>;
using Floats = std::vector<float>;
using Bytes = std::vector<uint8_t>;
using Catch::Contains;

constexpr int32_t kInvalid = TB_CODE_INVALID_ARGUMENT;
constexpr int32_t kPrecondition = TB_CODE_FAILED_PRECONDITION;
constexpr int32_t kOutOfRange = TB_CODE_OUT_OF_RANGE;
constexpr int32_t kUnimplemented = TB_CODE_UNIMPLEMENTED;
constexpr int32_t kExhausted = TB_CODE_RESOURCE_EXHAUSTED;

std::string message(TB_Status status);

struct Outcome : std::runtime_error {
  explicit Outcome(TB_Status status);
  int32_t code;
};

struct Expected {
  int32_t code;
  std::vector<const char*> words;
};

bool operator==(const Outcome& outcome, const Expected& expected);
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);
std::ostream& operator<<(std::ostream& stream, const Expected& expected);

Expected expected(int32_t code, const char* word = "", const char* another_word = "");

// Throws the Outcome of an error.
void ok(TB_Status status);

template <class Call>
Outcome outcome(Call call) try {
  if constexpr (std::is_same_v<decltype(call()), TB_Status>) {
    return Outcome(call());
  } else {
    call();
    return Outcome(0);
  }
} catch (const Outcome& error) {
  return error;
}

// The fixture of every test: it must end with nothing more live than it began with.
class NoLeaks {
 public:
  NoLeaks();
  ~NoLeaks();

 private:
  TB_MemoryStats before_;
};

class Handle {
 public:
  Handle() = default;
  explicit Handle(TB_Handle value) : value_(value) {}
  Handle(Handle&& other) noexcept : value_(other.take()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Handle() { TB_Release(value_); }

  operator TB_Handle() const { return value_; }
  TB_Handle take() { return std::exchange(value_, 0); }
  void release() { ok(TB_Release(take())); }

 private:
  TB_Handle value_ = 0;
};

// Owns what a call wrote to `out`, or throws its error, after checking that it zeroed `out`.
Handle adopt(TB_Status status, TB_Handle out);

// Calls a function whose last parameter is `out`.
template <class... Parameters, class... Arguments>
Handle make(TB_Status (*function)(Parameters...), Arguments&&... arguments) {
  TB_Handle out = UINT64_MAX;
  const TB_Status status = function(arguments..., &out);
  return adopt(status, out);
}

// 0, 1, 2 and so on.
Ints iota(int64_t count);

// Lends `memory` to the library and records how it comes back.
struct Lender {
  static void deallocate(void* data, size_t length, void* lender);

  Handle storage(uint32_t flags = 0);
  Handle tensor(const Dims& dims);

  Ints memory = iota(64);
  std::atomic<int> returns = 0;
  void* returned_data = nullptr;
  size_t returned_length = 0;
};

inline int32_t rank(const Dims& dims) { return static_cast<int32_t>(dims.size()); }
inline uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

Handle allocate(int32_t dtype, const Dims& dims);
Handle allocate_storage(size_t size, uint32_t flags = 0);
// An int32 tensor of 0, 1, 2 and so on.
Handle counting(const Dims& dims);
// An int32 tensor over `storage`.
Handle strided(TB_Storage storage, const Dims& dims, const Dims& strides, size_t byte_offset = 0);
Handle reshape(TB_Tensor tensor, const Dims& dims);
Handle broadcast(TB_Tensor tensor, const Dims& dims);
Handle transpose(TB_Tensor tensor, const Ints& axes = {});

// Opens a temporary file with that content.
Handle open(const std::string& content, uint32_t flags = 0);
// Opens from a heap block of the exact size, where a sanitizer sees any overread.
Handle open_from_storage(const std::string& content, TB_OpenOptions options = {});

TB_MemoryStats stats();
TB_StorageInfo info(TB_Storage storage);
TB_TensorSpec spec_of(TB_Tensor tensor);
Dims dims_of(TB_Tensor tensor);
Dims strides_of(TB_Tensor tensor);
std::string describe(TB_Handle handle);
bool is_read_only(TB_Tensor tensor);

template <class T = int32_t>
std::vector<T> values(TB_Tensor tensor) {
  std::vector<T> result(spec_of(tensor).byte_size / sizeof(T));
  ok(TB_TensorRead(tensor, result.data(), result.size() * sizeof(T)));
  return result;
}

template <class T>
Handle tensor_of(int32_t dtype, const Dims& dims, const std::vector<T>& content) {
  Handle tensor = allocate(dtype, dims);
  ok(TB_TensorWrite(tensor, content.data(), content.size() * sizeof(T)));
  return tensor;
}

// A struct as a caller with newer headers has it.
template <class Struct>
struct Longer {
  Struct known = {.struct_size = sizeof(Longer)};
  uint64_t unknown = 0;
};

}  // namespace test
