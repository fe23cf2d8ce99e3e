// Reading and writing the strings of a tensor. The layout is stated in tensorbuf/string_tensor.h.
//
// A string tensor's strides walk the offsets, so its views are made like any others.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "core/tensor/tensor.h"

namespace tb {

// Anybody may write to the raw bytes, so each offset is checked as it is read.
class StringReader {
 public:
  // Throws unless the tensor has strings on the host.
  explicit StringReader(const Tensor& tensor);

  // `index` is below the tensor's count, in row-major order.
  std::string_view at(int64_t index) const;
  std::vector<std::string_view> all() const;

  // The offset of element [0, 0, ...], and the bytes that all offsets count from.
  const std::byte* first_offset() const { return offsets_ + tensor_.byte_offset(); }
  std::span<const char> room() const { return room_; }

 private:
  const Tensor& tensor_;
  const std::byte* offsets_;
  std::span<const char> room_;
};

// The room that a string tensor has for its strings' bytes.
int64_t string_capacity(const Tensor& tensor);

// A row-major tensor of empty strings. The description's strides and offset are ignored.
Ref<Tensor> allocate_strings(const Description& description, size_t capacity,
                             AllocateOptions options = {});

// The same, with a copy of one string for each element.
Ref<Tensor> make_strings(const Description& description, std::span<const std::string_view> strings,
                         AllocateOptions options = {}, size_t least_capacity = 0);

// Lays out `count` strings from the start of a tensor's storage. `put(index, room)` writes a
// string's bytes there, and returns how many they are.
template <class Put>
void fill_strings(std::byte* offsets, int64_t count, Put put) {
  auto* room = reinterpret_cast<char*>(offsets + (count + 1) * sizeof(int64_t));
  uint64_t end = 0;
  std::memcpy(offsets, &end, sizeof end);
  for (int64_t index = 0; index < count; ++index) {
    end += put(index, room + end);
    std::memcpy(offsets += sizeof end, &end, sizeof end);
  }
}

// Throws what write_strings() would, whatever the strings.
void check_strings_writable(const Tensor& tensor);

// One for each element. They may lie in the tensor's own bytes.
void write_strings(const Tensor& tensor, std::span<const std::string_view> strings);

}  // namespace tb
