// Views, and how read-only passes through them. Expected values are NumPy's.
#include <random>

#include "tests/capi/foreign.h"
#include "tests/capi/support.h"

namespace test {
namespace {

std::vector<Handle> every_view(TB_Tensor matrix) {
  std::vector<Handle> views;
  views.push_back(make(TB_Retain, matrix));
  views.push_back(reshape(matrix, {-1}));
  views.push_back(transpose(matrix));
  views.push_back(make(TB_Slice, matrix, 0, 1, 1, 1));
  views.push_back(make(TB_Index, matrix, 0, 1));
  views.push_back(make(TB_Bitcast, matrix, TB_UINT8));
  views.push_back(make(TB_Rename, matrix, TB_TensorName(matrix)));
  return views;
}

void check_read_only_storage(TB_Storage storage) {
  CHECK(TB_StorageData(storage) != nullptr);
  CHECK(TB_StorageMutableData(storage) == nullptr);
  CHECK(info(storage).flags == TB_MEMORY_READ_ONLY);
  CHECK(is_read_only(strided(storage, {1}, {})));
}

void check_read_only_tensor(TB_Tensor tensor) {
  CHECK(is_read_only(tensor));
  CHECK(TB_TensorMutableData(tensor) == nullptr);
  void* data = nullptr;
  CHECK_FAILS(TB_TensorWaitForWriteReady(tensor, 0, &data), kPrecondition);
  CHECK_FAILS(TB_TensorWaitForWriteReady(tensor, 0, nullptr), kPrecondition, "read-only");
  CHECK_FAILS(TB_TensorWrite(tensor, &data, 4), kPrecondition, "read-only");
  CHECK_FAILS(TB_CopyTensor(tensor, tensor, 0), kPrecondition, "read-only");

  DLManagedTensor* legacy = nullptr;
  CHECK_FAILS(TB_ToLegacyDLPack(tensor, &legacy), kPrecondition, "read-only");
  DLManagedTensorVersioned* exported = nullptr;
  ok(TB_ToDLPack(tensor, &exported));
  CHECK(exported->flags == kDLReadOnly);
  CHECK(is_read_only(make(TB_FromDLPack, exported)));

  const Handle storage = make(TB_TensorStorage, tensor);
  check_read_only_storage(storage);
  check_read_only_storage(make(TB_Retain, storage));
  check_read_only_storage(make(TB_StorageRoot, storage));
  check_read_only_storage(make(TB_SliceStorage, storage, 0, 4));
  TB_Buffer buffer = {};
  ok(TB_StorageToBuffer(storage, &buffer));
  check_read_only_storage(make(TB_StorageFromBuffer, &buffer, 0));
}

// Whether some strides give these offsets, listed in row-major order, under `dims`.
bool has_strides(const Ints& offsets, const Dims& dims) {
  int64_t step = 1;
  for (auto dim = dims.rbegin(); dim != dims.rend(); step *= *dim++) {
    for (int64_t i = 0; i < std::ssize(offsets); ++i) {
      if (i / step % *dim == 0) continue;
      if (offsets[i] - offsets[i - step] != offsets[step] - offsets[0]) return false;
    }
  }
  return true;
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "A view shares its source's bytes and name, and outlives it") {
  Lender lender;
  std::vector<Handle> views = every_view(make(TB_Rename, lender.tensor({2, 3}), "w"));
  for (Handle& view : views) {
    CHECK(lender.returns == 0);
    CHECK(TB_TensorName(view) == std::string("w"));
    CHECK_FALSE(is_read_only(view));
    CHECK(spec_of(view).data == &lender.memory[spec_of(view).byte_offset / 4]);
    view.release();
  }
  CHECK(lender.returns == 1);
}

TEST_CASE_METHOD(NoLeaks, "Read-only passes to everything reached from a handle") {
  Lender lender;
  const Handle writable = counting({2, 3});
  const Handle storage = make(TB_TensorStorage, writable);
  TB_TensorSpec flagged = spec_of(writable);
  flagged.flags = TB_MEMORY_READ_ONLY;
  for (const Handle& source :
       {make(TB_RetainReadOnly, writable), broadcast(writable, {2, 3}),
        make(TB_NewTensorFromSpec, &flagged, storage), make(TB_NewTensorFromSpec, &flagged, 0),
        strided(make(TB_RetainReadOnly, storage), {2, 3}, {}),
        strided(lender.storage(TB_MEMORY_READ_ONLY), {2, 3}, {})}) {
    for (const Handle& view : every_view(source)) check_read_only_tensor(view);
  }
  CHECK(TB_TensorMutableData(writable) != nullptr);
  CHECK(TB_StorageMutableData(storage) != nullptr);
  CHECK(values(writable) == iota(6));
}

TEST_CASE_METHOD(NoLeaks, "A writable export of the same bytes does not unlock a read-only one") {
  const Handle storage = allocate_storage(8);
  TB_Buffer locked = {};
  TB_Buffer open = {};
  ok(TB_StorageToBuffer(make(TB_RetainReadOnly, storage), &locked));
  ok(TB_StorageToBuffer(storage, &open));
  CHECK(TB_StorageMutableData(make(TB_StorageFromBuffer, &locked, 0)) == nullptr);
  CHECK(TB_StorageMutableData(make(TB_StorageFromBuffer, &open, 0)) != nullptr);
}

TEST_CASE_METHOD(NoLeaks, "TB_Reshape keeps the count and works out one dim") {
  const Handle tensor = counting({2, 3, 4});
  CHECK(dims_of(reshape(tensor, {4, -1})) == Dims{4, 6});
  CHECK(dims_of(tensor) == Dims{2, 3, 4});
  CHECK(dims_of(reshape(counting({1, 1}), {})).empty());
  CHECK(dims_of(reshape(counting({}), {-1, 1})) == Dims{1, 1});
  CHECK(dims_of(reshape(counting({0, 4}), {2, -1})) == Dims{2, 0});
  CHECK_FAILS(reshape(tensor, {5, 5}), kInvalid, "[2, 3, 4]", "[5, 5]");
  CHECK_FAILS(reshape(tensor, {5, -1}), kInvalid);
  CHECK_FAILS(reshape(tensor, {-1, -1}), kInvalid);
  CHECK_FAILS(reshape(tensor, {-2, -12}), kInvalid);
  CHECK_FAILS(reshape(counting({0}), {0, -1}), kInvalid);
  // These products wrap round to 24 and to 0.
  CHECK_FAILS(reshape(tensor, {(int64_t{1} << 61) + 3, 8}), kInvalid);
  CHECK_FAILS(reshape(tensor, {int64_t{1} << 32, int64_t{1} << 32, -1}), kInvalid);
  CHECK_FAILS(reshape(transpose(tensor), {24}), kPrecondition);
}

TEST_CASE_METHOD(NoLeaks, "TB_Reshape succeeds exactly when some strides can express it") {
  std::mt19937 random(1);
  const auto pick = [&](const Dims& choices) { return choices[random() % choices.size()]; };
  const Handle storage = make(TB_TensorStorage, counting({1000}));
  for (int round = 0; round < 2000; ++round) {
    Dims dims(random() % 5);
    Dims strides(dims.size());
    for (int64_t& dim : dims) dim = pick({1, 2, 2, 3, 4});
    for (int64_t& stride : strides) stride = pick({0, 1, 1, 2, 3, 4, 6, 8, 12, -1, -2, -4});
    const Handle source = strided(storage, dims, strides, 2000);
    const Ints offsets = values(source);
    Dims target;
    for (int64_t left = std::ssize(offsets); left > 1;) {
      const int64_t dim = pick({1, 2, 3, 4, 6, left});
      if (left % dim == 0) left /= target.emplace_back(dim);
    }
    CAPTURE(dims, strides, target);
    if (has_strides(offsets, target)) {
      REQUIRE(values(reshape(source, target)) == offsets);
    } else {
      CHECK_FAILS(reshape(source, target), kPrecondition);
    }
  }
}

TEST_CASE_METHOD(NoLeaks, "TB_Transpose takes axes as NumPy does") {
  const Handle tensor = counting({2, 3, 4});
  CHECK(dims_of(transpose(tensor, {2, 0, 1})) == Dims{4, 2, 3});
  CHECK(strides_of(transpose(tensor, {-1, 0, -2})) == Dims{1, 12, 4});
  CHECK(dims_of(transpose(tensor)) == Dims{4, 3, 2});
  CHECK(dims_of(make(TB_Transpose, tensor, nullptr, 3)) == Dims{4, 3, 2});
  CHECK(TB_TensorData(transpose(transpose(tensor))) == TB_TensorData(tensor));
  CHECK_FAILS(make(TB_Transpose, tensor, nullptr, 2), kInvalid);
  for (const Ints& axes : {Ints{0, 1}, Ints{0, 1, 2, 3}, Ints{0, 1, 1}, Ints{0, 2, -1},
                           Ints{0, 1, 3}, Ints{-4, 1, 2}, Ints{INT32_MIN, 1, 2}}) {
    CAPTURE(axes);
    CHECK_FAILS(transpose(tensor, axes), kInvalid);
  }
}

TEST_CASE_METHOD(NoLeaks, "TB_Slice takes exactly the positions that lie on the axis") {
  const Handle line = counting({4});
  for (int32_t start = -1; start <= 5; ++start) {
    for (int32_t count = 0; count <= 5; ++count) {
      for (const int32_t step : {-4, -3, -2, -1, 1, 2, 3, 4}) {
        CAPTURE(start, count, step);
        Ints positions(count);
        bool inside = start >= 0 && start <= 4;
        for (int32_t i = 0; i < count; ++i) {
          positions[i] = start + i * step;
          inside &= positions[i] >= 0 && positions[i] < 4;
        }
        if (inside) {
          CHECK(values(make(TB_Slice, line, 0, start, count, step)) == positions);
        } else {
          CHECK_FAILS(make(TB_Slice, line, 0, start, count, step), kOutOfRange);
        }
      }
    }
  }
}

TEST_CASE_METHOD(NoLeaks, "TB_Slice and TB_Index check their axis and never overflow") {
  const Handle matrix = counting({3, 4});
  CHECK(values(make(TB_Slice, matrix, 1, 3, 2, -2)) == Ints{3, 1, 7, 5, 11, 9});
  CHECK(values(make(TB_Index, matrix, 1, 2)) == Ints{2, 6, 10});
  const Handle element = make(TB_Index, make(TB_Index, matrix, 0, 2), 0, 1);
  CHECK(TB_NumDims(element) == 0);
  CHECK(values(element) == Ints{9});
  CHECK_FAILS(make(TB_Slice, matrix, 0, 0, 1, 0), kInvalid, "step");
  CHECK_FAILS(make(TB_Slice, matrix, 0, 0, -1, 1), kInvalid, "count");
  for (const int32_t axis : {-3, 2, INT32_MAX, INT32_MIN}) {
    CHECK_THROWS_WITH(make(TB_Slice, matrix, axis, 0, 1, 1), Contains("axis"));
    CHECK_THROWS_WITH(make(TB_Index, matrix, axis, 0), Contains("axis"));
  }
  CHECK_FAILS(make(TB_Index, matrix, 0, 3), kOutOfRange);
  CHECK_FAILS(make(TB_Index, matrix, 0, -1), kOutOfRange);
  for (const int64_t distant : {INT64_MAX, INT64_MIN, int64_t{1} << 62}) {
    CHECK(values(make(TB_Slice, matrix, 0, 1, 1, distant)) == Ints{4, 5, 6, 7});
    CHECK_FAILS(make(TB_Slice, matrix, 0, 1, 5, distant), kOutOfRange);
    CHECK_FAILS(make(TB_Slice, matrix, 0, distant, 2, 1), kOutOfRange);
    CHECK_FAILS(make(TB_Index, matrix, 0, distant), kOutOfRange);
  }
  CHECK(dims_of(make(TB_Index, counting({5, 0}), 0, 4)) == Dims{0});
  const Handle reversed = make(TB_Slice, matrix, 0, 2, 3, -1);
  CHECK(spec_of(make(TB_Slice, reversed, 0, 3, 0, 1)).byte_offset <= 48);
}

TEST_CASE_METHOD(NoLeaks, "TB_Broadcast follows NumPy's rule") {
  const Handle column = counting({2, 1});
  const Handle wide = broadcast(column, {2, 2, 3});
  CHECK(values(wide) == Ints{0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1});
  CHECK(strides_of(wide) == Dims{0, 1, 0});
  CHECK(TB_TensorData(wide) == nullptr);
  CHECK(TB_TensorByteSize(wide) == 48);
  CHECK(dims_of(broadcast(column, {2, 0})) == Dims{2, 0});
  CHECK_FAILS(broadcast(column, {3, 1}), kInvalid, "[2, 1]", "[3, 1]");
  CHECK_FAILS(broadcast(column, {2}), kInvalid);
  CHECK_FAILS(broadcast(counting({0}), {1}), kInvalid);
}

TEST_CASE_METHOD(NoLeaks, "TB_Bitcast resizes the last axis") {
  const Handle matrix = counting({2, 4});
  CHECK(values(make(TB_Bitcast, tensor_of(TB_FLOAT32, {}, Floats{1}), TB_INT32)) ==
        Ints{0x3F800000});
  CHECK(strides_of(make(TB_Bitcast, transpose(matrix), TB_FLOAT32)) == Dims{1, 4});
  CHECK(dims_of(make(TB_Bitcast, matrix, TB_INT64)) == Dims{2, 2});
  CHECK(dims_of(make(TB_Bitcast, matrix, TB_UINT4)) == Dims{2, 32});
  const Handle middle = make(TB_Slice, matrix, 1, 1, 2, 1);
  CHECK(values<int16_t>(make(TB_Bitcast, middle, TB_INT16)) ==
        std::vector<int16_t>{1, 0, 2, 0, 5, 0, 6, 0});
  CHECK(values(make(TB_Bitcast, middle, TB_INT64)) == Ints{1, 2, 5, 6});

  CHECK_FAILS(make(TB_Bitcast, transpose(matrix), TB_INT8), kPrecondition);
  CHECK_FAILS(make(TB_Bitcast, counting({2, 3}), TB_INT64), kPrecondition);
  CHECK_FAILS(make(TB_Bitcast, make(TB_Slice, counting({2, 3}), 1, 0, 2, 1), TB_INT64),
              kPrecondition);
  CHECK_FAILS(make(TB_Bitcast, middle, TB_INT4), kPrecondition);
  CHECK_FAILS(make(TB_Bitcast, counting({}), TB_INT8), kPrecondition);
  CHECK_THROWS_AS(make(TB_Bitcast, allocate(TB_COMPLEX128, {0, int64_t{1} << 58}), TB_INT2),
                  Outcome);
}

TEST_CASE_METHOD(NoLeaks, "A view of packed elements must be contiguous and start on a byte") {
  const Handle nibbles = tensor_of(TB_UINT4, {4, 3}, Bytes{0x10, 0x32, 0x54, 0x76, 0x98, 0xBA});
  const auto unpacked = [](TB_Tensor view) {
    return values(make(TB_CloneTensor, view, TB_INT32, 0));
  };
  CHECK(unpacked(reshape(nibbles, {-1})) == iota(12));
  CHECK(unpacked(make(TB_Slice, nibbles, 0, 2, 2, 1)) == Ints{6, 7, 8, 9, 10, 11});
  CHECK(unpacked(make(TB_Index, nibbles, 0, 2)) == Ints{6, 7, 8});
  CHECK_FAILS(make(TB_Index, nibbles, 0, 1), kPrecondition);
  CHECK_FAILS(make(TB_Slice, nibbles, 1, 0, 2, 1), kPrecondition);
  CHECK_FAILS(transpose(nibbles), kPrecondition);
  CHECK_FAILS(broadcast(nibbles, {2, 4, 3}), kPrecondition);
  TB_TensorSpec spec = spec_of(nibbles);
  const int64_t by_columns[] = {1, 4};
  spec.strides = by_columns;
  CHECK_THROWS_AS(make(TB_NewTensorFromSpec, &spec, make(TB_TensorStorage, nibbles)), Outcome);
}

TEST_CASE_METHOD(NoLeaks, "Writing a packed view leaves its neighbour in the last byte alone") {
  const Handle nibbles = tensor_of(TB_UINT4, {4}, Bytes{0x10, 0x32});
  const Handle three = make(TB_Slice, nibbles, 0, 0, 3, 1);
  ok(TB_CopyTensor(three, tensor_of(TB_INT32, {3}, Ints{7, 8, 9}), 0));
  CHECK(values<uint8_t>(nibbles) == Bytes{0x87, 0x39});
  ok(TB_CopyTensor(three, tensor_of(TB_UINT4, {3}, Bytes{0xBA, 0x0C}), 0));
  CHECK(values<uint8_t>(nibbles) == Bytes{0xBA, 0x3C});
  ok(TB_TensorWrite(three, Bytes{0xFF, 0xFF}.data(), 2));
  CHECK(values<uint8_t>(nibbles) == Bytes{0xFF, 0x3F});
}

TEST_CASE_METHOD(NoLeaks, "TB_Rename leaves the old handle's name as it was") {
  const std::string name(5000, 'n');
  const Handle named = make(TB_Rename, counting({1}), name.c_str());
  CHECK(TB_TensorName(make(TB_Rename, named, nullptr)) == std::string());
  CHECK(TB_TensorName(make(TB_Rename, named, "")) == std::string());
  CHECK(TB_TensorName(named) == name);
}

}  // namespace test
