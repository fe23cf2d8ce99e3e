// Checks of the plain arguments of C functions. Each error names the argument.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "core/base/error.h"
#include "core/kernels/copy.h"
#include "tensorbuf/buffer.h"
#include "tensorbuf/copy.h"
#include "tensorbuf/tensor.h"

namespace tb::capi {

template <class T>
T* non_null(T* pointer, const char* name) {
  if (!pointer) fail_argument(name, " is NULL");
  return pointer;
}

// The pointer may be NULL if the count is 0.
template <class T>
std::span<T> array_argument(T* values, size_t count, const char* name) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers
  if (count > PTRDIFF_MAX / sizeof(T)) fail_argument(name, " cannot hold ", count, " items");
  return {count == 0 ? values : non_null(values, name), count};
}

template <class T>
std::span<const T> per_axis(const T* values, int32_t rank, const char* name) {
  if (rank < 0 || rank > TB_MAX_RANK) {
    fail_argument("rank ", rank, " is not between 0 and ", int{TB_MAX_RANK});
  }
  return array_argument(values, rank, name);
}

// A buffer that the call will fill.
inline void expect_empty(const TB_Buffer* buffer, const char* name) {
  if (non_null(buffer, name)->data) fail_argument(name, " already holds data, which would be lost");
}

class Flags {
 public:
  Flags(uint32_t flags, uint32_t allowed) : flags_(flags) {
    if ((flags & ~allowed) != 0) {
      fail_argument("flags has bits that this call does not take: ", flags & ~allowed);
    }
  }

  bool has(uint32_t flag) const { return (flags_ & flag) != 0; }

 private:
  uint32_t flags_;
};

inline CopyOptions copy_options(uint32_t flags) {
  const Flags given(flags, TB_COPY_SATURATE | TB_COPY_TIES_AWAY);
  return {.saturate = given.has(TB_COPY_SATURATE), .ties_away = given.has(TB_COPY_TIES_AWAY)};
}

inline Layout row_major(int32_t dtype, const int64_t* dims, int32_t rank) {
  return {&element_type(dtype), per_axis(dims, rank, "dims")};
}

inline void expect_no_flags(uint32_t flags) { static_cast<void>(Flags(flags, 0)); }

// The bounds catch a struct_size that was never set. Whole words cannot split a pointer.
template <class Struct>
size_t caller_size(const Struct* caller, const char* name) {
  constexpr size_t kMaxStructSize = 4096;
  const size_t size = non_null(caller, name)->struct_size;
  if (size < sizeof(size_t) || size > kMaxStructSize || size % sizeof(size_t) != 0) {
    fail_argument(name, "->struct_size is ", size, "; set it to the struct's size, ",
                  sizeof(Struct));
  }
  return size;
}

// An older caller's missing fields are zero. A newer caller's extra fields must be.
template <class Struct>
Struct read_struct(const Struct* caller, const char* name) {
  const size_t size = caller_size(caller, name);
  const auto* bytes = reinterpret_cast<const char*>(caller);
  for (size_t offset = sizeof(Struct); offset < size; ++offset) {
    if (bytes[offset] != 0) {
      fail_argument(name, " sets a field at offset ", offset, ", which this version lacks");
    }
  }
  Struct value{};
  std::memcpy(&value, caller, std::min(size, sizeof value));
  return value;
}

template <class Struct>
void write_struct(Struct* caller, const char* name, Struct value) {
  value.struct_size = caller_size(caller, name);
  std::memset(caller, 0, value.struct_size);
  std::memcpy(caller, &value, std::min(value.struct_size, sizeof value));
}

}  // namespace tb::capi
