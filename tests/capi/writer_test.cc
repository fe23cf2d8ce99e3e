// TB_Writer and TB_SaveFile. tests/oracle holds their bytes against NumPy and safetensors.
#include <thread>

#include "tests/capi/files.h"
#include "tests/capi/support.h"

namespace test {
namespace {

struct Format {
  int32_t id;
  uint32_t flags;
  const char* file_name;
};

constexpr Format kFormats[] = {{TB_FORMAT_SAFETENSORS, 0, "a.safetensors"},
                               {TB_FORMAT_NPY, 0, "a.npy"},
                               {TB_FORMAT_NPZ, 0, "stored.npz"},
                               {TB_FORMAT_NPZ, TB_SAVE_COMPRESS, "deflated.NPZ"}};

Handle to_memory(int32_t format, uint32_t flags = 0) {
  return make(TB_NewWriter, nullptr, format, flags);
}

TB_Status declare(TB_Writer writer, const char* name, int32_t dtype, const Dims& dims) {
  return TB_WriterDeclareTensor(writer, name, dtype, dims.data(), rank(dims));
}

void add(TB_Writer writer, TB_Tensor tensor, int32_t dtype, uint32_t flags = 0) {
  ok(declare(writer, "t", dtype, dims_of(tensor)));
  ok(TB_WriterWriteTensor(writer, "t", tensor, flags));
}

std::string commit_to_text(TB_Writer writer) {
  TB_Buffer buffer = {};
  ok(TB_WriterCommit(writer, &buffer));
  std::string bytes(static_cast<const char*>(buffer.data), buffer.length);
  buffer.data_deallocator(const_cast<void*>(buffer.data), buffer.length);
  return bytes;
}

Handle round_trip(const Format& format, TB_Tensor tensor, int32_t dtype, uint32_t flags = 0) {
  const Handle writer = to_memory(format.id, format.flags);
  add(writer, tensor, dtype, flags);
  return make(TB_FileTensorAt, open_from_storage(commit_to_text(writer)), 0);
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "Each format gives back any layout, converted as it was declared") {
  for (const Format& format : kFormats) {
    CAPTURE(format.file_name);
    const Handle turned = round_trip(format, transpose(counting({2, 3})), TB_FLOAT32);
    CHECK(dims_of(turned) == Dims{3, 2});
    CHECK(values<float>(turned) == Floats{0, 3, 1, 4, 2, 5});
    CHECK(spec_of(turned).is_contiguous == 1);
    CHECK(values(round_trip(format, make(TB_Slice, counting({5}), 0, 4, 3, -2), TB_INT32)) ==
          Ints{4, 2, 0});
    CHECK(values(round_trip(format, broadcast(counting({2}), {2, 2}), TB_INT32)) ==
          Ints{0, 1, 0, 1});
    CHECK(dims_of(round_trip(format, counting({}), TB_INT32)).empty());
    CHECK(dims_of(round_trip(format, counting({2, 0}), TB_FLOAT64)) == Dims{2, 0});
    const Handle wide = tensor_of(TB_INT32, {2}, Ints{-1, 257});
    CHECK_FAILS(round_trip(format, wide, TB_UINT8), TB_CODE_OUT_OF_RANGE, "-1", "saturate");
    CHECK(values<uint8_t>(round_trip(format, wide, TB_UINT8, TB_COPY_SATURATE)) == Bytes{0, 255});
  }
}

TEST_CASE_METHOD(NoLeaks, "A tensor larger than the writer's pieces comes back whole") {
  constexpr int32_t kRows = 401;
  constexpr int32_t kColumns = 331;
  const Handle tensor = counting({kRows, kColumns});
  const Ints in_order = values(tensor);
  Ints turned = in_order;
  for (int32_t& each : turned) each = each % kRows * kColumns + each / kRows;
  for (const Format& format : kFormats) {
    CAPTURE(format.file_name);
    CHECK((values(round_trip(format, tensor, TB_INT32)) == in_order));
    CHECK((values(round_trip(format, transpose(tensor), TB_INT32)) == turned));
    CHECK((values<float>(round_trip(format, tensor, TB_FLOAT32)) ==
           Floats(in_order.begin(), in_order.end())));
  }
}

TEST_CASE_METHOD(NoLeaks, "Packed values are saved packed, and blocks are dequantized") {
  // float4_e2m1fn: 1 is 0x2, -6 is 0xF, 0.5 is 0x1 and 3 is 0x5.
  const Handle floats = tensor_of(TB_FLOAT32, {2, 2}, Floats{1, 0.5, -6, 3});
  CHECK(values<uint8_t>(round_trip(kFormats[0], transpose(floats), TB_FLOAT4_E2M1FN)) ==
        Bytes{0xF2, 0x51});
  Bytes block(34, 6);
  block[0] = 0;
  block[1] = 0x38;  // a scale of 0.5
  CHECK(values(round_trip(kFormats[1], tensor_of(TB_GGML_Q8_0, {32}, block), TB_INT32)) ==
        Ints(32, 3));
}

TEST_CASE_METHOD(NoLeaks, "A path and a buffer get the same bytes, and a mapping survives a save") {
  const TempFolder folder;
  const int64_t descriptors = open_descriptors();
  const Handle tensor = make(TB_Rename, counting({2, 3}), "t");
  for (const Format& format : kFormats) {
    const std::string path = folder.path(format.file_name);
    CAPTURE(path);
    const auto save = [&](TB_Tensor each) {
      ok(TB_SaveFile(path.c_str(), &each, 1, format.flags));
    };
    const auto load = [&] { return make(TB_FileTensorAt, make(TB_OpenFile, path.c_str(), 0), 0); };
    save(tensor);
    const Handle writer = to_memory(format.id, format.flags);
    add(writer, tensor, TB_INT32);
    CHECK(read_file(path) == commit_to_text(writer));

    const Handle old = load();
    CHECK(spec_of(old).allocation_type == (format.id == TB_FORMAT_SAFETENSORS
                                               ? TB_ALLOCATION_MAPPED
                                               : TB_ALLOCATION_PERSISTENT_READ_ONLY));
    save(transpose(old));
    CHECK(values(old) == iota(6));
    CHECK(values(load()) == Ints{0, 3, 1, 4, 2, 5});
  }
  CHECK(folder.entries() == std::ssize(kFormats));
  CHECK(open_descriptors() == descriptors);
}

TEST_CASE_METHOD(NoLeaks, "A writer's calls come in order, and a refused one changes nothing") {
  const Handle tensor = counting({2, 3});
  const Handle writer = to_memory(TB_FORMAT_SAFETENSORS);
  const auto write = [&](const char* name, TB_Tensor from) {
    return TB_WriterWriteTensor(writer, name, from, 0);
  };
  CHECK(TB_HandleKind(writer) == TB_KIND_WRITER);
  ok(declare(writer, "b", TB_INT32, {2, 3}));
  CHECK_FAILS(declare(writer, "b", TB_INT8, {}), TB_CODE_ALREADY_EXISTS, "\"b\"");
  CHECK_FAILS(write("a", tensor), TB_CODE_NOT_FOUND, "\"a\"");
  CHECK_FAILS(write("b", transpose(tensor)), kInvalid, "[2, 3]", "[3, 2]");
  CHECK_FAILS(write("b", allocate(TB_COMPLEX64, {2, 3})), kInvalid, "complex64");
  CHECK_FAILS(commit_to_text(writer), kPrecondition, "\"b\"", "not written");
  ok(declare(writer, "a", TB_UINT8, {2, 3}));
  ok(TB_WriterAddMetadata(writer, "key", "\"é\"\n"));
  CHECK_FAILS(TB_WriterAddMetadata(writer, "key", ""), TB_CODE_ALREADY_EXISTS, "key");

  ok(write("a", tensor));
  CHECK_FAILS(write("a", tensor), TB_CODE_ALREADY_EXISTS, "\"a\"");
  CHECK_FAILS(declare(writer, "c", TB_INT8, {}), kPrecondition, "begun");
  CHECK_FAILS(TB_WriterAddMetadata(writer, "late", ""), kPrecondition, "begun");
  ok(write("b", tensor));
  TB_Buffer full = {&tensor, 1};
  CHECK_FAILS(TB_WriterCommit(writer, &full), kInvalid, "buffer");

  const Handle file = open_from_storage(commit_to_text(writer));
  CHECK_FAILS(commit_to_text(writer), kPrecondition, "committed");
  CHECK_FAILS(write("b", tensor), kPrecondition, "committed");
  CHECK(TB_FileTensorCount(file) == 2);
  CHECK(values<uint8_t>(make(TB_FindTensor, file, "a")) == Bytes{0, 1, 2, 3, 4, 5});
  CHECK(values(make(TB_FindTensor, file, "b")) == iota(6));
  TB_Metadata entry = {.struct_size = sizeof entry};
  ok(TB_FindMetadata(file, "key", &entry));
  CHECK(entry.value == std::string("\"é\"\n"));
}

TEST_CASE_METHOD(NoLeaks, "A writer refuses what its format cannot hold") {
  const Handle writer = to_memory(TB_FORMAT_SAFETENSORS);
  CHECK_FAILS(declare(writer, "t", TB_COMPLEX128, {1}), kUnimplemented, "complex128");
  CHECK_FAILS(declare(writer, "t", TB_GGML_Q8_0, {32}), kUnimplemented, "ggml_q8_0");
  CHECK_FAILS(declare(writer, "t", TB_FLOAT4_E2M1FN, {3}), kUnimplemented, "even");
  CHECK_FAILS(declare(writer, "t", TB_INT8, {-1}), kInvalid, "dims");
  CHECK_FAILS(declare(writer, "__metadata__", TB_INT8, {}), kInvalid, "__metadata__");
  CHECK_FAILS(declare(writer, "\xFF", TB_INT8, {}), kInvalid, "name", "UTF-8");
  CHECK_FAILS(TB_WriterAddMetadata(writer, "key", "\xC0\x80"), kInvalid, "value", "UTF-8");
  CHECK(commit_to_text(writer) == safetensors("{}      "));

  const Handle npz = to_memory(TB_FORMAT_NPZ);
  CHECK_FAILS(TB_WriterAddMetadata(npz, "key", "value"), kUnimplemented, "metadata");
  CHECK_FAILS(declare(npz, "t", TB_BFLOAT16, {1}), kUnimplemented, "bfloat16");
  CHECK_FAILS(declare(npz, std::string(65532, 'n').c_str(), TB_INT8, {}), kInvalid, "65532");
  CHECK(TB_FileTensorCount(open_from_storage(commit_to_text(npz))) == 0);

  const Handle npy = to_memory(TB_FORMAT_NPY);
  CHECK_FAILS(commit_to_text(npy), kInvalid, "one tensor");
  ok(declare(npy, "first", TB_INT8, {}));
  CHECK_FAILS(declare(npy, "second", TB_INT8, {}), kInvalid, "one tensor");
}

TEST_CASE_METHOD(NoLeaks, "A save that cannot start says why, and leaves nothing") {
  const TempFolder folder;
  const auto start = [&](const char* name, int32_t format, uint32_t flags = 0) {
    return make(TB_NewWriter, folder.path(name).c_str(), format, flags);
  };
  CHECK_FAILS(to_memory(0), kInvalid, "format");
  CHECK_FAILS(start("a.onnx", 0), kInvalid, "a.onnx", "suffix");
  CHECK_FAILS(start("a.npy", 0, TB_SAVE_COMPRESS), kInvalid, "npz");
  CHECK_FAILS(start("missing/a.npy", 0), TB_CODE_NOT_FOUND, "missing/a.npy");
  CHECK_FAILS(start(".", TB_FORMAT_NPY), kInvalid, "regular file");
  CHECK_FAILS(start("", TB_FORMAT_NPY), kInvalid, "only safetensors");
  TB_Buffer buffer = {};
  CHECK_FAILS(TB_WriterCommit(start("a.npz", 0), &buffer), kInvalid, "buffer");
  const Handle tensor = make(TB_Rename, counting({1}), "twin");
  const TB_Tensor twins[] = {tensor, tensor, 0};
  const std::string path = folder.path("a.npz");
  CHECK_FAILS(TB_SaveFile(path.c_str(), twins, 2, 0), TB_CODE_ALREADY_EXISTS, "twin");
  CHECK_FAILS(TB_SaveFile(path.c_str(), twins, 3, 0), kInvalid, "tensors[2]");
  CHECK(folder.entries() == 0);
}

TEST_CASE_METHOD(NoLeaks, "A writer keeps no tensor, and a release before its commit is no save") {
  const int64_t descriptors = open_descriptors();
  for (const Format& format : kFormats) {
    for (const bool replaces : {false, true}) {
      CAPTURE(format.file_name, replaces);
      const TempFolder folder;
      const std::string path = folder.path(format.file_name);
      if (replaces) folder.write(format.file_name, "old");
      Lender lender;
      Handle writer = make(TB_NewWriter, path.c_str(), 0, format.flags);
      add(writer, lender.tensor({64}), TB_INT32);
      CHECK(lender.returns == 1);
      writer.release();
      CHECK(folder.entries() == int64_t{replaces});
      CHECK(read_file(path) == (replaces ? "old" : ""));
    }
  }
  CHECK(open_descriptors() == descriptors);
}

TEST_CASE_METHOD(NoLeaks, "Two threads on one writer are told to take turns, and harm nothing") {
  constexpr int kTensors = 40;
  const Handle tensor = counting({100, 100});
  const Handle writer = to_memory(TB_FORMAT_NPZ);
  for (int i = 0; i < kTensors; ++i) {
    ok(declare(writer, std::to_string(i).c_str(), TB_FLOAT32, {100, 100}));
  }
  std::atomic<int> other_errors = 0;
  const auto write_half = [&](int first) {
    for (int i = first; i < kTensors;) {
      const Outcome result(TB_WriterWriteTensor(writer, std::to_string(i).c_str(), tensor, 0));
      if (result == expected(kPrecondition, "another thread")) {
        std::this_thread::yield();
        continue;
      }
      other_errors += result.code != TB_CODE_OK;
      i += 2;
    }
  };
  std::thread other(write_half, 1);
  write_half(0);
  other.join();
  CHECK(other_errors == 0);
  const Handle file = open_from_storage(commit_to_text(writer));
  REQUIRE(TB_FileTensorCount(file) == kTensors);
  const Ints numbers = values(tensor);
  const Floats floats(numbers.begin(), numbers.end());
  for (int i = 0; i < kTensors; ++i)
    CHECK((values<float>(make(TB_FileTensorAt, file, i)) == floats));
}

}  // namespace test
