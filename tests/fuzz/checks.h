// What must hold whatever the input was. A broken promise ends the process, as libFuzzer expects;
// so does a tensorbuf::Error, since nothing catches those.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "tensorbuf/tensorbuf.hpp"

#define EXPECT(...) ((__VA_ARGS__) ? void() : fuzz::fail("expected " #__VA_ARGS__))

namespace fuzz {

using tensorbuf::Tensor;

// A few bytes can describe a huge sparse tensor, of which only the start is then read.
constexpr int64_t kMaxElements = 1 << 14;

[[noreturn]] void fail(std::string_view problem);

// Whether a call succeeded. If not, it gave one of these codes and a line of text with the cause.
bool accepted(TB_Status status, std::initializer_list<int32_t> refusals);

bool is_utf8(std::string_view text);
bool is_json(std::string_view text);

inline std::string_view text_of(const tensorbuf::Buffer& buffer) {
  return {static_cast<const char*>(buffer->data), buffer->length};
}

// The row-major bytes of a tensor that is not of strings.
std::string read_bytes(const Tensor& tensor);

// All but where the bytes are, and their strides.
void expect_same_description(const TB_TensorSpec& first, const TB_TensorSpec& second);

// The type, the dims and the elements.
void expect_same_values(const Tensor& first, const Tensor& second);

// Describes, reads, clones and converts it. Says whether it has values, and few enough to copy.
bool check_tensor(const Tensor& tensor);

}  // namespace fuzz
