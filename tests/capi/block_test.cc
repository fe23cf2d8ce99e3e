// The block-quantized types of GGUF files.
#include <cstring>

#include "tests/capi/support.h"

namespace test {
namespace {

// What the gguf package 0.17.1 makes of the block that `check_block` builds.
struct Reference {
  int32_t dtype;
  size_t scale_at;
  bool has_minimum;
  Floats samples;  // elements 0, 1, 16 and 31, or 0, 33, 130 and 255
  double sum;
  double weighted_sum;
};

const Reference kReferences[] = {
    {TB_GGML_Q4_0, 0, false, {-1.5, 1, -1.5, 0}, -10.5, -259},
    {TB_GGML_Q4_1, 0, true, {7.75, 2.25, 4.75, 6.25}, 130.5, 2123.5},
    {TB_GGML_Q5_0, 0, false, {4.5, -1, 7, 0.5}, 7.5, 56},
    {TB_GGML_Q5_1, 0, true, {9.75, 12.25, 9.75, 2.75}, 260.5, 4082.5},
    {TB_GGML_Q8_0, 0, false, {42.5, 61, -45.5, -24}, -88, -4040},
    {TB_GGML_Q4_K, 0, true, {157.75, 10, 94.5, 24.25}, 27220, 3786420},
    {TB_GGML_Q5_K, 0, true, {405.75, -2, 94.5, 54.25}, 58108, 8013724},
    {TB_GGML_Q6_K, 208, false, {-715.5, -336, 71.5, -30}, 2306, 392210}};

Bytes check_block(const Reference& reference) {
  Bytes block(TB_TypeBits(reference.dtype) / 8);
  for (size_t i = 0; i < block.size(); ++i) block[i] = static_cast<uint8_t>(37 * i + 11);
  constexpr uint16_t kHalfAndQuarter[] = {0x3800, 0x3400};
  std::memcpy(&block[reference.scale_at], kHalfAndQuarter, reference.has_minimum ? 4 : 2);
  return block;
}

Handle over(TB_Storage storage, int32_t dtype, const Dims& dims, size_t byte_offset = 0) {
  const TB_TensorSpec spec = {.struct_size = sizeof spec,
                              .dtype = dtype,
                              .rank = rank(dims),
                              .dims = dims.data(),
                              .byte_offset = byte_offset};
  return make(TB_NewTensorFromSpec, &spec, storage);
}

// 7,200 values, more than are dequantized at once. Q8_0 with a scale of 1 holds its int8 as it is.
struct Q8Rows : NoLeaks {
  Q8Rows() {
    for (int i = 0; i < 75 * 96; ++i) {
      if (i % 32 == 0) blocks.insert(blocks.end(), {0x00, 0x3C});
      numbers.push_back(i % 251 - 125);
      blocks.push_back(static_cast<uint8_t>(numbers.back()));
    }
    tensor = tensor_of(TB_GGML_Q8_0, dims, blocks);
  }

  Floats floats(int first = 0, int count = 75 * 96) const {
    return {numbers.begin() + first, numbers.begin() + first + count};
  }

  const Dims dims = {75, 96};
  Bytes blocks;
  Ints numbers;
  Handle tensor;
};

Floats dequantized(TB_Tensor tensor) {
  return values<float>(make(TB_CloneTensor, tensor, TB_FLOAT32, 0));
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "Block types have ggml's numbers and sizes") {
  const struct {
    const char* name;
    int32_t ggml_type, length, bytes;
  } types[] = {{"q4_0", 2, 32, 18},      {"q4_1", 3, 32, 20},      {"q5_0", 6, 32, 22},
               {"q5_1", 7, 32, 24},      {"q8_0", 8, 32, 34},      {"q8_1", 9, 32, 36},
               {"q2_k", 10, 256, 84},    {"q3_k", 11, 256, 110},   {"q4_k", 12, 256, 144},
               {"q5_k", 13, 256, 176},   {"q6_k", 14, 256, 210},   {"q8_k", 15, 256, 292},
               {"iq2_xxs", 16, 256, 66}, {"iq2_xs", 17, 256, 74},  {"iq3_xxs", 18, 256, 98},
               {"iq1_s", 19, 256, 50},   {"iq4_nl", 20, 32, 18},   {"iq3_s", 21, 256, 110},
               {"iq2_s", 22, 256, 82},   {"iq4_xs", 23, 256, 136}, {"iq1_m", 29, 256, 56},
               {"tq1_0", 34, 256, 54},   {"tq2_0", 35, 256, 66},   {"mxfp4", 39, 32, 17},
               {"nvfp4", 40, 64, 36},    {"q1_0", 41, 128, 18},    {"q2_0", 42, 64, 18}};
  for (const auto& type : types) {
    CAPTURE(type.name);
    const int32_t dtype = 512 + type.ggml_type;
    CHECK(TB_TypeFromName((std::string("ggml_") + type.name).c_str()) == dtype);
    CHECK(TB_TypeFromForeign(type.ggml_type, TB_SYSTEM_GGML) == dtype);
    CHECK(TB_TypeBlockLength(dtype) == type.length);
    CHECK(TB_TypeBits(dtype) == type.bytes * 8);
    CHECK(dims_of(make(TB_Bitcast, allocate(dtype, {2, type.length}), TB_UINT8)) ==
          Dims{2, type.bytes});
  }
}

TEST_CASE_METHOD(NoLeaks, "Blocks at any address dequantize as in the gguf package") {
  for (const Reference& reference : kReferences) {
    CAPTURE(TB_TypeName(reference.dtype));
    // Misaligned, and ending where its memory does, so that a sanitizer sees an overread.
    Bytes memory = check_block(reference);
    memory.insert(memory.begin(), 0);
    memory.shrink_to_fit();
    const int64_t length = TB_TypeBlockLength(reference.dtype);
    const Floats got = dequantized(make(TB_NewTensor, reference.dtype, &length, 1, &memory[1],
                                        memory.size() - 1, nullptr, nullptr));
    CHECK(reference.samples == (length == 32 ? Floats{got[0], got[1], got[16], got[31]}
                                             : Floats{got[0], got[33], got[130], got[255]}));
    double sum = 0;
    double weighted_sum = 0;
    for (int i = 0; i < length; ++i) {
      sum += got[i];
      weighted_sum += (i + 1.0) * got[i];
    }
    CHECK(sum == reference.sum);
    CHECK(weighted_sum == reference.weighted_sum);
  }
}

TEST_CASE_METHOD(Q8Rows, "Blocks dequantize to any strides and type") {
  CHECK((dequantized(tensor) == floats()));
  const Handle turned = transpose(allocate(TB_FLOAT32, {96, 75}));
  ok(TB_CopyTensor(turned, tensor, 0));
  CHECK((values<float>(turned) == floats()));
  const Handle backwards = make(TB_Slice, allocate(TB_INT32, {75, 192}), 1, 191, 96, -2);
  ok(TB_CopyTensor(backwards, tensor, 0));
  CHECK((values(backwards) == numbers));
  CHECK((dequantized(make(TB_CloneTensor, tensor, TB_BFLOAT16, 0)) == floats()));
  Floats clamped = floats();
  for (float& each : clamped) each = std::clamp(each, -8.0F, 7.0F);
  CHECK((dequantized(make(TB_CloneTensor, tensor, TB_INT4, TB_COPY_SATURATE)) == clamped));
  CHECK(dequantized(allocate(TB_GGML_Q4_K, {0, 256})).empty());
}

TEST_CASE_METHOD(Q8Rows, "Blocks dequantize over their own bytes") {
  const Handle storage = allocate_storage(numbers.size() * 4);
  for (const size_t offset : {size_t{0}, size_t{1001}, numbers.size() * 4 - blocks.size()}) {
    CAPTURE(offset);
    const Handle source = over(storage, TB_GGML_Q8_0, dims, offset);
    for (const Handle& target :
         {over(storage, TB_FLOAT32, dims), transpose(over(storage, TB_INT32, {96, 75}))}) {
      ok(TB_CopyTensor(source, tensor, 0));
      ok(TB_CopyTensor(target, source, 0));
      CHECK((dequantized(target) == floats()));
    }
  }
}

TEST_CASE_METHOD(Q8Rows, "A view of blocks keeps them whole and contiguous") {
  const Handle row = make(TB_Index, tensor, 0, 2);
  CHECK(dequantized(row) == floats(192, 96));
  CHECK(dequantized(make(TB_Slice, row, 0, 32, 64, 1)) == floats(224, 64));
  CHECK(dequantized(make(TB_Slice, tensor, 0, 73, 2, 1)) == floats(73 * 96, 192));
  CHECK(dims_of(reshape(tensor, {-1, 32})) == Dims{225, 32});
  CHECK_FAILS(reshape(tensor, {-1, 48}), kPrecondition, "blocks of 32");
  CHECK_FAILS(make(TB_Slice, row, 0, 16, 32, 1), kPrecondition, "start on a block");
  CHECK_FAILS(make(TB_Slice, row, 0, 0, 16, 1), kPrecondition, "blocks of 32");
  CHECK_FAILS(make(TB_Slice, row, 0, 0, 32, 2), kPrecondition, "contiguous");
  CHECK_FAILS(make(TB_Slice, tensor, 1, 0, 32, 1), kPrecondition, "contiguous");
  CHECK_FAILS(make(TB_Index, row, 0, 0), kPrecondition, "blocks of 32");
  CHECK_FAILS(transpose(allocate(TB_GGML_Q8_0, {32, 32})), kPrecondition, "contiguous");
  CHECK_FAILS(broadcast(row, {2, 96}), kPrecondition, "contiguous");
}

TEST_CASE_METHOD(Q8Rows, "Blocks are read, written and bitcast as raw bytes") {
  CHECK((values<uint8_t>(tensor) == blocks));
  const Handle raw = make(TB_Bitcast, tensor, TB_UINT8);
  CHECK(dims_of(raw) == Dims{75, 102});
  CHECK(TB_TensorData(raw) == TB_TensorData(tensor));
  CHECK((dequantized(make(TB_Bitcast, raw, TB_GGML_Q8_0)) == floats()));
  CHECK_FAILS(make(TB_Bitcast, raw, TB_GGML_Q4_0), kPrecondition, "whole number");
  CHECK_FAILS(make(TB_Bitcast, tensor, TB_FLOAT32), kPrecondition, "whole number");
  CHECK(dims_of(make(TB_Bitcast, allocate(TB_GGML_Q4_0, {32}), TB_GGML_Q1_0)) == Dims{128});

  Bytes two(68);
  ok(TB_TensorRead(tensor, two.data(), two.size()));
  CHECK(two == Bytes(blocks.begin(), blocks.begin() + 68));
  CHECK_FAILS(TB_TensorRead(tensor, two.data(), 35), kInvalid, "35", "34");
  CHECK_FAILS(TB_TensorWrite(tensor, two.data(), 32), kInvalid, "32", "34");
}

TEST_CASE_METHOD(Q8Rows, "Nothing is quantized, and other block types are only held") {
  CHECK_FAILS(allocate(TB_GGML_Q8_0, {32, 31}), kPrecondition, "blocks of 32");
  CHECK_FAILS(allocate(TB_GGML_Q8_0, {}), kPrecondition, "blocks of 32");
  CHECK_FAILS(over(allocate_storage(67), TB_GGML_Q8_0, {64}), kOutOfRange, "67");
  CHECK_FAILS(TB_CopyTensor(tensor, counting(dims), 0), kUnimplemented, "ggml_q8_0");
  CHECK_FAILS(make(TB_CloneTensor, tensor, TB_GGML_Q4_0, 0), kUnimplemented, "ggml_q4_0");
  const Handle held = tensor_of(TB_GGML_IQ2_XXS, {256}, Bytes(66, 7));
  CHECK_FAILS(dequantized(held), kUnimplemented, "ggml_iq2_xxs");
  CHECK(values<uint8_t>(make(TB_CloneTensor, held, 0, 0)) == Bytes(66, 7));
}

}  // namespace test
