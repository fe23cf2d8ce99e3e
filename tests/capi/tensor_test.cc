// Making, describing, reading and writing tensors.
#include <cstring>

#include "tests/capi/foreign.h"
#include "tests/capi/support.h"

namespace test {

constexpr int64_t kHuge = int64_t{1} << 62;

TEST_CASE_METHOD(NoLeaks, "An allocated tensor answers every getter") {
  Dims dims = {2, 3, 4};
  const Handle tensor = allocate(TB_FLOAT16, dims);
  dims[0] = 99;
  CHECK(TB_HandleKind(tensor) == TB_KIND_TENSOR);
  CHECK(TB_TensorType(tensor) == TB_FLOAT16);
  CHECK(TB_NumDims(tensor) == 3);
  CHECK(Dims{TB_Dim(tensor, 0), TB_Dim(tensor, 1), TB_Dim(tensor, 2)} == Dims{2, 3, 4});
  for (const int32_t axis : {-1, 3, 64, INT32_MIN, INT32_MAX}) CHECK(TB_Dim(tensor, axis) == -1);
  CHECK(TB_TensorElementCount(tensor) == 24);
  CHECK(TB_TensorByteSize(tensor) == 48);
  CHECK(TB_TensorName(tensor) == std::string());
  CHECK(address(TB_TensorData(tensor)) % 64 == 0);
  CHECK(TB_TensorMutableData(tensor) == TB_TensorData(tensor));
  CHECK(strides_of(tensor) == Dims{12, 4, 1});

  const void* readable = nullptr;
  void* writable = nullptr;
  ok(TB_TensorWaitForReadReady(tensor, 0, &readable));
  ok(TB_TensorWaitForWriteReady(tensor, -1, &writable));
  CHECK(readable == TB_TensorData(tensor));
  CHECK(writable == readable);
}

TEST_CASE_METHOD(NoLeaks, "Every rank from 0 to 64 works") {
  for (int32_t axes = 0; axes <= TB_MAX_RANK; ++axes) {
    Dims dims(axes, 1);
    if (axes > 0) dims.back() = 3;
    const Handle tensor = counting(dims);
    CHECK(dims_of(tensor) == dims);
    CHECK(TB_Dim(tensor, axes - 1) == (axes > 0 ? 3 : -1));
    CHECK(values(transpose(tensor)) == iota(axes > 0 ? 3 : 1));
  }
  CHECK_FAILS(allocate(TB_INT8, Dims(65, 1)), kInvalid, "65", "64");
}

TEST_CASE_METHOD(NoLeaks, "Every type has a name, a size and a tensor") {
  int32_t index = 0;
  for (; TB_TypeAt(index) != -1; ++index) {
    const int32_t dtype = TB_TypeAt(index);
    CHECK(TB_TypeFromName(TB_TypeName(dtype)) == dtype);
    const int64_t block = TB_TypeBlockLength(dtype);
    CHECK((block > 1) == (dtype >= 512));
    if (dtype == TB_STRING || dtype == TB_RESOURCE || dtype == TB_VARIANT) {
      CHECK(TB_TypeBits(dtype) == 0);
      CHECK_FAILS(allocate(dtype, {3}), kInvalid, TB_TypeName(dtype));
    } else {
      CHECK(TB_TensorByteSize(allocate(dtype, {3, 3 * block})) == (9 * TB_TypeBits(dtype) + 7) / 8);
    }
    CHECK(TB_TypeToForeign(dtype, TB_SYSTEM_TENSORFLOW) == (dtype < 256 ? dtype : -1));
  }
  CHECK(index == 28 + 3 + 27);
  CHECK(TB_TypeAt(-1) == -1);
  CHECK(TB_TypeName(TB_BFLOAT16) == std::string("bfloat16"));
  CHECK(TB_TypeFromName("") == -1);
  CHECK(TB_TypeToForeign(TB_FLOAT32, 0) == -1);
  CHECK(TB_TypeFromForeign(1, 99) == -1);
  CHECK(TB_TypeFromForeign(-1, TB_SYSTEM_GGML) == -1);
  for (const int32_t dtype : {0, -1, 11, 34, 255, 259, 512, 516, 555, INT32_MAX}) {
    CHECK(TB_TypeBits(dtype) == -1);
    CHECK(TB_TypeBlockLength(dtype) == -1);
    CHECK(TB_TypeName(dtype) == nullptr);
    CHECK_FAILS(allocate(dtype, {1}), kInvalid, std::to_string(dtype).c_str());
  }
}

TEST_CASE_METHOD(NoLeaks, "An empty tensor has a data pointer") {
  const Dims dims = {3, 0, 2};
  for (const Handle& tensor :
       {allocate(TB_INT32, dims), transpose(allocate(TB_INT32, dims)),
        make(TB_NewTensor, TB_INT32, dims.data(), 3, nullptr, 0, nullptr, nullptr),
        make(TB_Slice, counting({3, 4}), 1, 4, 0, 2)}) {
    CHECK(TB_TensorMutableData(tensor) != nullptr);
    CHECK(TB_TensorElementCount(tensor) == 0);
    CHECK(TB_TensorRead(tensor, nullptr, 0) == 0);
    CHECK(TB_TensorWrite(tensor, nullptr, 0) == 0);
  }
}

TEST_CASE_METHOD(NoLeaks, "Sizes that are negative or overflow are refused") {
  Lender lender;
  for (const Dims& dims : {Dims{-1}, Dims{-2, -2}, Dims{0, -1}, Dims{INT64_MIN}, Dims{kHuge},
                           Dims{kHuge, 4}, Dims{1LL << 32, 1LL << 32}, Dims(64, 2)}) {
    CAPTURE(dims);
    CHECK_FAILS(allocate(TB_INT32, dims), kInvalid);
    CHECK_FAILS(lender.tensor(dims), kInvalid);
    CHECK_FAILS(broadcast(counting({}), dims), kInvalid);
    CHECK_FAILS(strided(allocate_storage(4), dims, Dims(dims.size(), 0)), kInvalid);
  }
  CHECK(lender.returns == 0);
  CHECK_FAILS(allocate(TB_INT8, {kHuge >> 3}), TB_CODE_RESOURCE_EXHAUSTED);
  CHECK_THROWS_AS(allocate(TB_INT8, {INT64_MAX}), Outcome);
  CHECK_THROWS_AS(allocate(TB_INT4, {INT64_MAX}), Outcome);
  const Handle vast = broadcast(allocate(TB_INT8, {}), {kHuge >> 3});
  CHECK_THROWS_AS(make(TB_CloneTensor, vast, TB_COMPLEX128, 0), Outcome);
  // NumPy refuses this too: the other dims' strides would overflow.
  CHECK_FAILS(allocate(TB_INT32, {0, kHuge, kHuge}), kInvalid);
}

TEST_CASE_METHOD(NoLeaks,
                 "Wrapping 20 bytes as float32 [2, 3] gives both sizes and takes nothing") {
  Lender lender;
  const int64_t dims[] = {2, 3};
  const auto wrap = [&](size_t length) {
    return make(TB_NewTensor, TB_FLOAT32, dims, 2, lender.memory.data(), length, Lender::deallocate,
                &lender);
  };
  CHECK_FAILS(wrap(20), kInvalid, "20", "24");
  CHECK(lender.returns == 0);
  CHECK(TB_TensorByteSize(wrap(30)) == 24);
  CHECK(lender.returned_length == 30);
}

TEST_CASE_METHOD(NoLeaks, "Misaligned memory is wrapped where it is") {
  for (const size_t offset : {4, 1}) {
    Lender lender;
    alignas(64) char block[64] = {};
    const int64_t count = 8;
    const Handle tensor =
        make(TB_NewTensor, TB_FLOAT32, &count, 1, block + offset, 32, Lender::deallocate, &lender);
    const float changed = 2.5F;
    std::memcpy(block + offset + 28, &changed, 4);
    CHECK(address(TB_TensorData(tensor)) == address(block + offset));
    CHECK(values<float>(tensor).back() == changed);
    CHECK(values<double>(make(TB_CloneTensor, tensor, TB_FLOAT64, 0)).back() == changed);
    CHECK(lender.returns == 0);
  }
}

TEST_CASE_METHOD(NoLeaks, "One spec makes a tensor and describes it") {
  const Dims dims = {2, 3};
  std::string name = "a name that is copied";
  const TB_TensorSpec spec = {.struct_size = sizeof spec,
                              .dtype = TB_INT32,
                              .rank = 2,
                              .dims = dims.data(),
                              .name = name.c_str(),
                              .byte_offset = 999,
                              .alignment = 4096,
                              .flags = TB_MEMORY_ZEROED | TB_MEMORY_READ_ONLY};
  const Handle tensor = make(TB_NewTensorFromSpec, &spec, 0);
  name.assign(name.size(), '?');
  const TB_TensorSpec told = spec_of(tensor);
  CHECK(values(tensor) == Ints(6, 0));
  CHECK(told.name == std::string("a name that is copied"));
  CHECK(told.flags == TB_MEMORY_READ_ONLY);
  CHECK(told.data == TB_TensorData(tensor));
  CHECK(address(told.data) % 4096 == 0);
  CHECK(told.byte_offset + told.alignment + told.allocator + told.reserved == 0);
  CHECK(Dims{told.is_contiguous, told.element_count, told.byte_size} == Dims{1, 6, 24});
  CHECK(Ints{told.device_type, told.device_id, told.allocation_type} ==
        Ints{TB_DEVICE_CPU, 0, TB_ALLOCATION_PERSISTENT_READ_ONLY});

  const Handle view = make(TB_Slice, transpose(counting({3, 4})), 0, 3, 2, -2);
  const TB_TensorSpec of_view = spec_of(view);
  CHECK(values(make(TB_NewTensorFromSpec, &of_view, make(TB_TensorStorage, view))) ==
        Ints{3, 7, 11, 1, 5, 9});
}

TEST_CASE_METHOD(NoLeaks, "A spec may be older or newer than the library's") {
  const int64_t count = 3;
  TB_TensorSpec old;
  std::memset(&old, 0xAB, sizeof old);
  const TB_TensorSpec junk = old;
  old.struct_size = offsetof(TB_TensorSpec, strides);
  old.dtype = TB_INT8;
  old.rank = 1;
  old.dims = &count;
  const Handle tensor = make(TB_NewTensorFromSpec, &old, 0);
  ok(TB_GetTensorSpec(tensor, &old));
  CHECK(old.struct_size == offsetof(TB_TensorSpec, strides));
  CHECK(old.dims[0] == 3);
  CHECK(old.strides == junk.strides);
  old.struct_size = offsetof(TB_TensorSpec, dims) + 4;  // half of a pointer
  CHECK_FAILS(make(TB_NewTensorFromSpec, &old, 0), kInvalid, "struct_size");
  old.struct_size = 0;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &old, 0), kInvalid, "struct_size");
  CHECK_FAILS(TB_GetTensorSpec(tensor, &old), kInvalid, "struct_size");

  Longer<TB_TensorSpec> newer;
  newer.unknown = 7;
  ok(TB_GetTensorSpec(tensor, &newer.known));
  CHECK(newer.unknown == 0);
  CHECK(TB_TensorByteSize(make(TB_NewTensorFromSpec, &newer.known, 0)) == 3);
  newer.unknown = uint64_t{1} << 63;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &newer.known, 0), kInvalid);
}

TEST_CASE_METHOD(NoLeaks, "A spec's bad fields are refused by name") {
  const Handle storage = allocate_storage(64);
  const TB_TensorSpec good = {.struct_size = sizeof good, .dtype = TB_INT8};
  TB_TensorSpec spec = good;
  spec.flags = TB_COPY_SATURATE;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, 0), kInvalid, "flags");
  spec.flags = TB_MEMORY_ZEROED;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, storage), kInvalid, "flags");
  spec = good;
  spec.rank = 1;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, 0), kInvalid, "dims");
  spec = good;
  spec.alignment = 3;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, 0), kInvalid, "alignment");
  spec = good;
  spec.allocator = storage;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, 0), kInvalid, "allocator");
  spec = good;
  spec.flags = TB_OPEN_IN_MEMORY;
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, 0), kInvalid, "flags");
}

TEST_CASE_METHOD(NoLeaks, "Allocating does not ignore a spec's data or device") {
  const Handle model = counting({2});
  TB_TensorSpec spec = spec_of(model);
  CHECK(TB_TensorData(make(TB_NewTensorFromSpec, &spec, 0)) != spec.data);
  spec = {.struct_size = sizeof spec, .dtype = TB_INT32, .data = spec.data};
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, 0), kInvalid, "data", "TB_NewStorage");
  spec = {.struct_size = sizeof spec, .dtype = TB_INT32, .device_type = kDLCUDA};
  CHECK_FAILS(make(TB_NewTensorFromSpec, &spec, 0), kUnimplemented, "device_type 2");
}

TEST_CASE_METHOD(NoLeaks, "Any strides are taken whose elements stay inside the storage") {
  Lender lender;
  const Handle ten = make(TB_SliceStorage, lender.storage(), 0, 40);
  CHECK(values(strided(ten, {2, 2}, {7, 2})) == Ints{0, 2, 7, 9});
  CHECK(values(strided(ten, {2, 2}, {-7, 2}, 28)) == Ints{7, 9, 0, 2});
  CHECK(values(strided(ten, {3, 2}, {1, 1})) == Ints{0, 1, 1, 2, 2, 3});
  CHECK(values(strided(ten, {3}, {0}, 36)) == Ints{9, 9, 9});
  CHECK(TB_TensorData(strided(ten, {1, 2, 1}, {INT64_MAX, 1, INT64_MIN})) == lender.memory.data());
  CHECK(TB_TensorData(strided(ten, {0, 2}, {5, INT64_MAX}, 40)) != nullptr);

  CHECK_FAILS(strided(ten, {11}, {}), kOutOfRange, "44", "40");
  CHECK_FAILS(strided(ten, {2, 2}, {7, 2}, 1), kOutOfRange);
  CHECK_FAILS(strided(ten, {2, 2}, {-7, 2}, 27), kOutOfRange);
  CHECK_FAILS(strided(ten, {}, {}, 37), kOutOfRange);
  CHECK_FAILS(strided(ten, {0}, {}, 41), kOutOfRange);
  CHECK_FAILS(strided(ten, {1}, {}, SIZE_MAX - 3), kOutOfRange);
  for (const int64_t stride : {kHuge, -kHuge, INT64_MAX, INT64_MIN, kHuge / 2}) {
    CHECK_THROWS_AS(strided(ten, {2}, {stride}), Outcome);
    CHECK_THROWS_AS(strided(ten, {5}, {stride}), Outcome);
    CHECK_THROWS_AS(strided(ten, {2, 2, 2, 2}, Dims(4, stride)), Outcome);
  }
}

TEST_CASE_METHOD(NoLeaks, "Allocating with strides sets aside room for every element") {
  for (const Dims& strides : {Dims{1, 2}, Dims{100, 1}, Dims{-3, -1}}) {
    const Handle tensor = strided(0, {2, 3}, strides);
    ok(TB_CopyTensor(tensor, counting({2, 3}), 0));
    CHECK(strides_of(tensor) == strides);
    CHECK(values(tensor) == iota(6));
  }
}

TEST_CASE_METHOD(NoLeaks, "A strided tensor gives no pointer that could be overread") {
  const Handle tensor = counting({2, 3});
  const Handle view = transpose(tensor);
  CHECK(TB_TensorData(view) == nullptr);
  CHECK(TB_TensorMutableData(view) == nullptr);
  CHECK(TB_TensorByteSize(view) == 24);
  CHECK(spec_of(view).is_contiguous == 0);
  CHECK(spec_of(view).data == TB_TensorData(tensor));
  const void* readable = &view;
  void* writable = &readable;
  CHECK_FAILS(TB_TensorWaitForReadReady(view, 0, &readable), kPrecondition, "strides");
  CHECK_FAILS(TB_TensorWaitForWriteReady(view, 0, &writable), kPrecondition, "strides");
  CHECK(readable == nullptr);
  CHECK(writable == nullptr);
  CHECK(TB_TensorWaitForReadReady(view, 0, nullptr) == 0);
  CHECK(TB_TensorWaitForWriteReady(view, 0, nullptr) == 0);
}

TEST_CASE_METHOD(NoLeaks, "Reading and writing take the first whole elements in row-major order") {
  const Handle tensor = counting({2, 3});
  const Handle view = transpose(tensor);
  Ints out(6, -1);
  ok(TB_TensorRead(view, out.data(), 12));
  CHECK(out == Ints{0, 3, 1, -1, -1, -1});
  ok(TB_TensorWrite(view, Ints{7, 8, 9}.data(), 12));
  CHECK(values(tensor) == Ints{7, 9, 2, 8, 4, 5});

  for (const TB_Tensor target : {TB_Tensor{tensor}, TB_Tensor{view}}) {
    CHECK_FAILS(TB_TensorRead(target, out.data(), 6), kInvalid, "6");
    CHECK_FAILS(TB_TensorWrite(target, out.data(), 6), kInvalid, "6");
    CHECK_FAILS(TB_TensorRead(target, out.data(), 28), kOutOfRange, "28", "24");
    CHECK_FAILS(TB_TensorWrite(target, out.data(), SIZE_MAX - 3), kOutOfRange);
  }
  CHECK(out == Ints{0, 3, 1, -1, -1, -1});
  CHECK(values(tensor) == Ints{7, 9, 2, 8, 4, 5});
}

TEST_CASE_METHOD(NoLeaks, "Copies may overlap") {
  const Handle line = counting({5});
  ok(TB_CopyTensor(make(TB_Slice, line, 0, 1, 4, 1), make(TB_Slice, line, 0, 0, 4, 1), 0));
  CHECK(values(line) == Ints{0, 0, 1, 2, 3});
  ok(TB_CopyTensor(line, make(TB_Slice, line, 0, 4, 5, -1), 0));
  CHECK(values(line) == Ints{3, 2, 1, 0, 0});
  const Handle square = counting({2, 2});
  ok(TB_TensorRead(transpose(square), TB_TensorMutableData(square), 16));
  CHECK(values(square) == Ints{0, 2, 1, 3});

  // Two roots may wrap the same memory.
  Lender lender;
  ok(TB_CopyTensor(lender.tensor({2, 2}), transpose(lender.tensor({2, 2})), 0));
  CHECK(values(lender.tensor({4})) == Ints{0, 2, 1, 3});
}

TEST_CASE_METHOD(NoLeaks, "A refused copy writes nothing") {
  const Handle to = counting({2, 3});
  CHECK_FAILS(TB_CopyTensor(to, counting({3, 2}), 0), kInvalid, "[2, 3]", "[3, 2]");
  CHECK_FAILS(TB_CopyTensor(to, counting({1, 2, 3}), 0), kInvalid);
  CHECK_FAILS(TB_CopyTensor(to, allocate(TB_COMPLEX64, {2, 3}), 0), kInvalid, "complex64");
  CHECK(values(to) == iota(6));
}

TEST_CASE_METHOD(NoLeaks, "A clone is contiguous and writable, and keeps the name") {
  const Handle source = make(TB_RetainReadOnly, make(TB_Rename, transpose(counting({2, 3})), "w"));
  const Handle clone = make(TB_CloneTensor, source, 0, 0);
  CHECK(TB_TensorMutableData(clone) != nullptr);
  CHECK(TB_TensorName(clone) == std::string("w"));
  CHECK(values(clone) == Ints{0, 3, 1, 4, 2, 5});
  CHECK(values<float>(make(TB_CloneTensor, source, TB_FLOAT32, 0)) == Floats{0, 3, 1, 4, 2, 5});
}

TEST_CASE_METHOD(NoLeaks, "bfloat16 rounds ties to even and keeps NaN, on every path") {
  const uint32_t inputs[] = {0x3F808000, 0x3F818000, 0x7F800100, 0x7FFFFFFF};
  const auto is_nan = [](uint16_t bits) { return (bits & 0x7FFF) > 0x7F80; };
  // The lengths reach whole vectors and their tails; the step, the strided loop.
  for (const int64_t count : {4, 8, 36, 1028}) {
    for (const int64_t step : {1, 3}) {
      std::vector<uint32_t> bits(count * step);
      for (int64_t i = 0; i < count; ++i) bits[i * step] = inputs[i % 4];
      const Handle from =
          make(TB_Slice, tensor_of(TB_FLOAT32, {count * step}, bits), 0, 0, count, step);
      const auto got = values<uint16_t>(make(TB_CloneTensor, from, TB_BFLOAT16, 0));
      for (int64_t i = 0; i < count; i += 4) {
        REQUIRE(Ints{got[i], got[i + 1]} == Ints{0x3F80, 0x3F82});
        REQUIRE((is_nan(got[i + 2]) && is_nan(got[i + 3])));
      }
    }
  }
}

TEST_CASE_METHOD(NoLeaks, "e4m3fn overflows to NaN, or saturates by flag") {
  const Handle from = tensor_of(TB_FLOAT32, {4}, Floats{460, 464, 470, -600});
  const Handle to = allocate(TB_FLOAT8_E4M3FN, {4});
  ok(TB_CopyTensor(to, from, 0));
  CHECK(values<uint8_t>(to) == Bytes{0x7E, 0x7E, 0x7F, 0xFF});
  ok(TB_CopyTensor(to, from, TB_COPY_SATURATE));
  CHECK(values<uint8_t>(to) == Bytes{0x7E, 0x7E, 0x7E, 0xFE});
}

}  // namespace test
