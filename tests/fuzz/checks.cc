#include "tests/fuzz/checks.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "core/base/json.h"

namespace fuzz {
namespace {

template <class Item>
bool equal(const Item* first, const Item* second, size_t count) {
  return count == 0 || (first && second && std::equal(first, first + count, second));
}

void expect_same(const TB_Quantization& first, const TB_Quantization& second) {
  EXPECT(first.count == second.count && first.axis == second.axis);
  EXPECT(first.block_size == second.block_size);
  EXPECT(equal(first.scales, second.scales, first.count));
  EXPECT(equal(first.zero_points, second.zero_points, first.count));
  for (const float scale : std::span(first.scales, first.count)) {
    EXPECT(std::isfinite(scale));
  }
}

void expect_same(const TB_SparseLevel& first, const TB_SparseLevel& second) {
  EXPECT(first.format == second.format && first.dense_size == second.dense_size);
  EXPECT(first.segment_count == second.segment_count && first.index_count == second.index_count);
  EXPECT(equal(first.segments, second.segments, first.segment_count));
  EXPECT(equal(first.indices, second.indices, first.index_count));
}

void expect_same(const TB_Sparsity& first, const TB_Sparsity& second) {
  EXPECT(first.level_count == second.level_count);
  EXPECT(first.block_map_count == second.block_map_count);
  EXPECT(equal(first.traversal_order, second.traversal_order, first.level_count));
  EXPECT(equal(first.block_map, second.block_map, first.block_map_count));
  for (int32_t i = 0; i < first.level_count; ++i) expect_same(first.levels[i], second.levels[i]);
}

// A parser gives only what a caller could have made, whose checks are the stricter ones.
void expect_can_be_made(const Tensor& tensor) {
  TB_TensorSpec spec = tensor.spec();
  if (spec.allocation_type == TB_ALLOCATION_NONE) {
    spec.flags |= TB_TENSOR_DATALESS;
    expect_same_description(Tensor::from_spec(spec).spec(), tensor.spec());
  } else if (spec.dtype != TB_STRING) {
    expect_same_description(Tensor::from_spec(spec, tensor.storage()).spec(), spec);
  }
}

void convert(const Tensor& tensor) {
  const int32_t dtype = tensor.dtype();
  if (dtype == TB_STRING) return;
  const bool is_complex = dtype == TB_COMPLEX64 || dtype == TB_COMPLEX128;
  TB_Tensor handle = 0;
  const TB_Status status =
      TB_CloneTensor(tensor.handle(), is_complex ? TB_COMPLEX128 : TB_FLOAT32, 0, &handle);
  const Tensor converted = Tensor::adopt(handle);
  // An empty tensor's other dims may be too large for a wider type.
  if (tensor.element_count() == 0)
    return void(accepted(status, {TB_CODE_INVALID_ARGUMENT, TB_CODE_UNIMPLEMENTED}));
  if (accepted(status, {TB_CODE_UNIMPLEMENTED})) {
    EXPECT(converted.dims() == tensor.dims());
  } else {
    EXPECT(TB_TypeBlockLength(dtype) > 1);
  }
}

}  // namespace

void fail(std::string_view problem) {
  std::fprintf(stderr, "fuzz: %.*s\n", static_cast<int>(problem.size()), problem.data());
  std::abort();
}

bool accepted(TB_Status status, std::initializer_list<int32_t> refusals) {
  if (status == 0) return true;
  char room[TB_MESSAGE_CAPACITY];
  const std::string_view message = TB_Message(status, room, sizeof room);
  const auto refuse = [&](const std::string& problem) { fail(problem + ": " + room); };
  if (std::ranges::count(refusals, TB_GetCode(status)) == 0) {
    refuse("unexpected code " + std::to_string(TB_GetCode(status)));
  }
  if (!is_utf8(message) || std::ranges::any_of(message, [](uint8_t byte) { return byte < ' '; })) {
    refuse("the message is not one line of UTF-8");
  }
  if (message.find(' ') == message.npos) {
    refuse("the message does not say what is wrong with the input");
  }
  return false;
}

bool is_utf8(std::string_view text) {
  for (rapidjson::MemoryStream stream(text.data(), text.size()); stream.Tell() < text.size();) {
    if (unsigned code = 0; !rapidjson::UTF8<>::Decode(stream, &code)) return false;
  }
  return true;
}

bool is_json(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::BaseReaderHandler<> ignore;
  constexpr unsigned kFlags =
      rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  return !tb::JsonReader().Parse<kFlags>(stream, ignore).IsError() && stream.Tell() == text.size();
}

std::string read_bytes(const Tensor& tensor) {
  std::string bytes(tensor.byte_size(), '\0');
  tensor.read(bytes.data(), bytes.size());
  // The last byte of a packed type may have bits that belong to no element.
  const int64_t last_bits = tensor.element_count() * TB_TypeBits(tensor.dtype()) % 8;
  if (last_bits != 0) bytes.back() = static_cast<char>(bytes.back() & ((1 << last_bits) - 1));
  return bytes;
}

void expect_same_description(const TB_TensorSpec& first, const TB_TensorSpec& second) {
  EXPECT(first.dtype == second.dtype && first.rank == second.rank);
  EXPECT(equal(first.dims, second.dims, first.rank));
  EXPECT(std::string_view(first.name) == second.name && first.flags == second.flags);
  EXPECT(first.element_count == second.element_count && first.byte_size == second.byte_size);
  EXPECT(first.is_contiguous == second.is_contiguous);
  EXPECT(first.allocation_type == second.allocation_type);
  EXPECT(first.string_capacity == second.string_capacity);
  EXPECT(first.scale == second.scale && first.zero_point == second.zero_point);
  EXPECT(!first.signature == !second.signature);
  EXPECT(!first.signature || equal(first.signature, second.signature, first.rank));
  EXPECT(!first.quantization == !second.quantization && !first.sparsity == !second.sparsity);
  if (first.quantization) expect_same(*first.quantization, *second.quantization);
  if (first.sparsity) expect_same(*first.sparsity, *second.sparsity);
}

void expect_same_values(const Tensor& first, const Tensor& second) {
  EXPECT(first.dtype() == second.dtype() && first.dims() == second.dims());
  if (first.dtype() != TB_STRING) return EXPECT(read_bytes(first) == read_bytes(second));
  for (int64_t i = 0; i < first.element_count(); ++i) {
    EXPECT(first.string_at(i) == second.string_at(i));
  }
}

bool check_tensor(const Tensor& tensor) {
  const TB_TensorSpec spec = tensor.spec();
  EXPECT(is_utf8(tensor.describe()));
  expect_can_be_made(tensor);
  if (spec.allocation_type == TB_ALLOCATION_NONE) return false;
  if (spec.element_count > kMaxElements) {
    char start[64];
    if (spec.sparsity) tensor.read(start, sizeof start);
    return false;
  }
  if (const void* data = TB_TensorData(tensor.handle())) {
    // All but the last byte, whose spare bits read_bytes() clears.
    const size_t size = std::max<int64_t>(spec.byte_size - 1, 0);
    EXPECT(read_bytes(tensor).starts_with({static_cast<const char*>(data), size}));
  }
  expect_same_values(tensor.clone(), tensor);
  convert(tensor);
  return true;
}

}  // namespace fuzz
