// Reading npy, npz, GGUF and shard indexes, whole and damaged, and the options of opening.
#include <functional>
#include <random>

#include "tests/capi/gguf.h"
#include "tests/capi/numpy_files.h"
#include "tests/capi/support.h"

namespace test {
namespace {

constexpr int32_t kDamaged = TB_CODE_DATA_LOSS;
constexpr int32_t kCounting[] = {0, 1, 2, 3, 4, 5};

std::string plain_npy() { return npy("'<i4'", "2, 3", bytes_of(kCounting)); }

// [[1, 3], [2, 260]], big-endian and in Fortran order.
std::string foreign_npy() { return npy("'>u2'", "2, 2", {0, 1, 0, 2, 0, 3, 1, 4}, true); }

std::string sample_npz() {
  return zip(
      {{"stored.npy", plain_npy()},
       {"deflated.npy", plain_npy(), Z_DEFLATED},
       {.name = "foreign.npy", .content = foreign_npy(), .method = Z_DEFLATED, .zip64 = true}});
}

std::string shard(const std::string& name) {
  return safetensors(R"({"__metadata__":{"format":"pt"},")" + name +
                         R"(":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})",
                     name);
}

constexpr const char* kIndex =
    R"({"metadata":{"total_size":2,"deep":[[1]]},"weight_map":{"b":"two","a":"./one"}})";

struct Shards : NoLeaks {
  Shards() {
    folder.write("one", shard("a"));
    folder.write("two", shard("b"));
  }

  Handle open_index(const std::string& text, TB_OpenOptions options = {}) const {
    // Overwriting a file costs a flush on some file systems.
    std::filesystem::remove(folder.path("index"));
    options.struct_size = sizeof options;
    return make(TB_OpenFileWithOptions, folder.write("index", text).c_str(), &options);
  }

  TempFolder folder;
};

Handle first_of(const std::string& content, TB_OpenOptions options = {}) {
  return make(TB_FileTensorAt, open_from_storage(content, options), 0);
}

TB_TensorSpec spec_at(TB_File file, int64_t index) {
  TB_TensorSpec spec = {.struct_size = sizeof spec};
  ok(TB_GetFileTensorSpec(file, index, &spec));
  return spec;
}

// As `key=json` or `key:text`, with a space after each.
std::string metadata_of(TB_File file) {
  std::string text;
  for (int64_t i = 0; i < TB_FileMetadataCount(file); ++i) {
    TB_Metadata entry = {.struct_size = sizeof entry};
    ok(TB_FileMetadataAt(file, i, &entry));
    text.append(entry.key, entry.key_length).append(entry.is_json ? "=" : ":");
    text.append(entry.value, entry.value_length).append(" ");
  }
  return text;
}

Dims facts_of(const TB_TensorSpec& spec) {
  Dims facts = {spec.dtype,     spec.flags,       spec.is_contiguous,  spec.element_count,
                spec.byte_size, spec.device_type, spec.allocation_type};
  facts.insert(facts.end(), spec.dims, spec.dims + spec.rank);
  return facts;
}

using Open = std::function<Handle(const std::string&)>;

const Open kFromStorage = [](const std::string& content) { return open_from_storage(content); };

// Reads all that a file gives. Any error must blame the file, and not the caller or the library.
void read_or_refuse(const Open& open_content, const std::string& content) {
  const auto allow_refusal = [](const auto& work) {
    const Outcome result = outcome(work);
    if (std::ranges::count(
            Ints{TB_CODE_OK, kDamaged, kUnimplemented, kExhausted, TB_CODE_NOT_FOUND},
            result.code) == 0) {
      FAIL(result);
    }
  };
  allow_refusal([&] {
    const Handle file = open_content(content);
    metadata_of(file);
    for (int64_t i = 0; i < TB_FileTensorCount(file); ++i) {
      allow_refusal([&] {
        const Handle tensor = make(TB_FileTensorAt, file, i);
        values<uint8_t>(tensor);
        if (facts_of(spec_at(file, i)) != facts_of(spec_of(tensor))) FAIL("the specs differ");
      });
    }
  });
}

void check_truncations_and_mutations(const Open& open_content, const std::string& whole) {
  for (size_t size = 0; size < whole.size(); ++size) {
    CAPTURE(size);
    CHECK_FAILS(open_content(whole.substr(0, size)), kDamaged);
  }
  constexpr char kTelling[] = "\0\1\x08\x7F\x80\xFF-09'\"([{,";
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    CAPTURE(round);
    std::string changed = whole;
    for (int changes = 0; changes <= round % 3; ++changes) {
      const size_t position = random() % changed.size();
      changed[position] =
          random() % 2 ? kTelling[random() % sizeof kTelling] : static_cast<char>(random());
    }
    read_or_refuse(open_content, changed);
  }
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "npy of each version is read, in either order") {
  for (const char version : {'\1', '\2', '\3'}) {
    const Handle file = open(npy("'<i4'", "2, 3", bytes_of(kCounting), true, version));
    const Handle tensor = make(TB_FindTensor, file, "arr_0");
    CHECK(strides_of(tensor) == Dims{1, 2});
    CHECK(values(tensor) == Ints{0, 2, 4, 1, 3, 5});
    CHECK(spec_of(tensor).allocation_type != TB_ALLOCATION_MAPPED);
  }
  const Handle two = open(plain_npy() + foreign_npy());
  CHECK(values(make(TB_FindTensor, two, "arr_0")) == iota(6));
  CHECK(values<uint16_t>(make(TB_FindTensor, two, "arr_1")) == std::vector<uint16_t>{1, 3, 2, 260});
  CHECK(values<float>(first_of(npy("'>c8'", "", {'\x3F', '\x80', 0, 0, '\xC0', 0, 0, 0}))) ==
        Floats{1, -2});
}

TEST_CASE_METHOD(NoLeaks, "An npy that cannot be read says why") {
  CHECK_FAILS(open(npy("[('x', '<i4')]", "", "1234")), kUnimplemented, "structured");
  CHECK_FAILS(open(npy("'|O'", "", "\x80\4.")), kUnimplemented, "object", "pickle");
  CHECK_FAILS(open(npy("'<M8[s]'", "", "12345678")), kUnimplemented, "dates");
  CHECK_FAILS(open(npy("'|u1'", "", "1", false, 4)), kUnimplemented, "version 4");
  for (const char* shape : {"-1,", "1.0,", "9223372036854775808,", "4294967296, 4294967296"}) {
    CAPTURE(shape);
    CHECK_FAILS(open(npy("'|u1'", shape, "1")), kDamaged);
  }
  const std::string untyped = npy("'<V2'", "1,", "\x80\x3F");
  CHECK_FAILS(open(untyped), kUnimplemented, "untyped_dtype");
  CHECK_FAILS(first_of(untyped, {.untyped_dtype = TB_FLOAT32}), kUnimplemented, "float32");
  CHECK(TB_TensorType(first_of(untyped, {.untyped_dtype = TB_BFLOAT16})) == TB_BFLOAT16);
}

TEST_CASE_METHOD(NoLeaks, "npz members are read or inflated, and a bad one hides no other") {
  const Handle file = open(zip({{"notes.txt", "skipped"},
                                {"object.npy", npy("'|O'", "", "")},
                                {"bzip2.npy", plain_npy(), 12},
                                {"short.npy", npy("'<i4'", "7,", bytes_of(kCounting)), Z_DEFLATED},
                                {"sum.npy", plain_npy(), Z_DEFLATED, 1},
                                {"a/stored.npy", plain_npy()},
                                {"deflated.npy", plain_npy(), Z_DEFLATED}}));
  CHECK(TB_FileTensorCount(file) == 6);
  CHECK_FAILS(make(TB_FindTensor, file, "object"), kUnimplemented, "pickle");
  CHECK_FAILS(make(TB_FindTensor, file, "bzip2"), kUnimplemented, "method 12");
  CHECK_FAILS(make(TB_FindTensor, file, "short"), kDamaged, "cut off");
  CHECK_FAILS(make(TB_FindTensor, file, "sum"), kDamaged, "checksum");
  for (const std::string name : {"a/stored", "deflated"}) {
    const Handle tensor = make(TB_FindTensor, file, name.c_str());
    CHECK(values(tensor) == iota(6));
    CHECK(is_read_only(tensor));
    CHECK(spec_of(tensor).allocation_type != TB_ALLOCATION_MAPPED);
  }
  CHECK(values<uint16_t>(make(TB_FindTensor, open(sample_npz()), "foreign")) ==
        std::vector<uint16_t>{1, 3, 2, 260});
  CHECK_FAILS(open(zip({{"model/data.pkl", "\x80\2."}})), kDamaged, "pickle");
  CHECK_FAILS(open(zip({{"notes.txt", ""}})), kDamaged, "neither an npz");
}

TEST_CASE_METHOD(NoLeaks, "GGUF gives reversed dims, blocks, and metadata as text or JSON") {
  const Handle file = open(gguf::sample());
  CHECK(metadata_of(file) == R"(name:tiny scale=0.5 tokens=["a","\"b"] nested=[[1,-1],[true]] )");
  const Handle ints = make(TB_FindTensor, file, "ints");
  CHECK(dims_of(ints) == Dims{2, 3});
  CHECK(values(ints) == iota(6));
  const Handle blocks = make(TB_FindTensor, file, "blocks");
  CHECK(TB_TensorType(blocks) == TB_GGML_Q8_0);
  CHECK(values<float>(make(TB_CloneTensor, blocks, TB_FLOAT32, 0)) == Floats(32, 1.5));
}

TEST_CASE_METHOD(NoLeaks, "GGUF's alignment, types and sizes are checked") {
  using gguf::kInt32, gguf::tensor;
  const auto aligned_to = [](uint32_t alignment) {
    return gguf::entry("general.alignment", gguf::kUint32, bytes_of(alignment));
  };
  const Handle file = open(gguf::file(
      {aligned_to(8)}, {tensor("old", {32}, gguf::kRetired, 0), tensor("t", {2}, kInt32, 8)},
      bytes_of(kCounting), 8));
  CHECK_FAILS(make(TB_FindTensor, file, "old"), kUnimplemented, "ggml type 4");
  CHECK(values(make(TB_FindTensor, file, "t")) == Ints{2, 3});

  CHECK_FAILS(open(gguf::file({aligned_to(0)}, {})), kDamaged, "general.alignment");
  for (const std::string& info :
       {tensor("culprit", {1}, kInt32, UINT64_MAX - 31), tensor("culprit", {31}, gguf::kQ8_0, 0),
        tensor("culprit", {UINT64_MAX}, kInt32, 0),
        tensor("culprit", {1ULL << 32, 1ULL << 32}, kInt32, 0)}) {
    CHECK_FAILS(open(gguf::file({}, {info}, std::string(64, '\0'))), kDamaged, "culprit");
  }
  const std::string endless = gguf::array(gguf::kString, UINT64_MAX, "");
  CHECK_FAILS(open(gguf::file({gguf::entry("culprit", gguf::kArray, endless)}, {})), kDamaged,
              "culprit");
  CHECK_FAILS(open(gguf::sample().replace(4, 1, "\1")), kUnimplemented, "version 1");
}

TEST_CASE_METHOD(Shards, "An index joins its shards, in its own order") {
  const Handle file = open_index(kIndex);
  CHECK(metadata_of(file) == "total_size=2 deep=[[1]] format:pt ");
  CHECK(TB_FileTensorCount(file) == 2);
  CHECK(values<uint8_t>(make(TB_FileTensorAt, file, 0)) == Bytes{'b'});
  CHECK(values<uint8_t>(make(TB_FindTensor, file, "a")) == Bytes{'a'});

  const auto open_map = [&](const std::string& map) {
    return open_index(R"({"weight_map":)" + map + "}");
  };
  CHECK_FAILS(open_map(R"({"a":"three"})"), TB_CODE_NOT_FOUND, "shard \"three\"");
  CHECK_FAILS(make(TB_FindTensor, open_map(R"({"a":"two"})"), "a"), kDamaged, "\"a\"", "\"two\"");
  CHECK_FAILS(open_map(R"({"a":"one","a":"one"})"), kDamaged, "two tensors");
  CHECK_FAILS(open_map(R"({"a":"../one"})"), kDamaged, "leaves");
  CHECK_FAILS(open_map(R"({"a":")" + folder.path("one") + "\"}"), kDamaged, "leaves");
  CHECK_FAILS(open_map(R"({"a":"one\u0000"})"), kDamaged, "not a file's name");
  CHECK_FAILS(open_map(R"({"a":"index"})"), kDamaged, "JSON");
  CHECK_FAILS(open_map(R"({"a":1})"), kDamaged, "not a string");
  CHECK_FAILS(open_map("[]"), kDamaged, "weight_map");
  CHECK_FAILS(open_from_storage(kIndex), kDamaged, "path");
}

TEST_CASE_METHOD(Shards, "A cut-off file is refused, and a changed one is refused or readable") {
  SECTION("safetensors") { check_truncations_and_mutations(kFromStorage, shard("a")); }
  SECTION("npy") { check_truncations_and_mutations(kFromStorage, foreign_npy()); }
  SECTION("npz") { check_truncations_and_mutations(kFromStorage, sample_npz()); }
  SECTION("GGUF") { check_truncations_and_mutations(kFromStorage, gguf::sample()); }
  SECTION("index") {
    check_truncations_and_mutations([&](const std::string& text) { return open_index(text); },
                                    kIndex);
  }
}

TEST_CASE_METHOD(NoLeaks, "A file describes each tensor without loading it") {
  const TempFile path(sample_npz());
  for (const uint32_t flags : Ints{0, TB_OPEN_IN_MEMORY, TB_OPEN_COPY_ON_WRITE}) {
    const Handle file = make(TB_OpenFile, path.path(), flags);
    for (const int64_t i : {0, 1, 2}) {
      CAPTURE(flags, i);
      const TB_TensorSpec spec = spec_at(file, i);
      CHECK(facts_of(spec) == facts_of(spec_of(make(TB_FileTensorAt, file, i))));
      CHECK(spec.name == std::string(TB_FileTensorName(file, i)));
      CHECK((spec.data == nullptr && spec.strides == nullptr));
    }
    CHECK_FAILS(spec_at(file, 3), kOutOfRange);
    CHECK_FAILS(spec_at(file, -1), kOutOfRange);
  }
  // Inflating would find the first's checksum wrong.
  const Handle file =
      open(zip({{"sum.npy", plain_npy(), Z_DEFLATED, 1}, {"object.npy", npy("'|O'", "", "")}}));
  CHECK(spec_at(file, 0).byte_size == 24);
  CHECK_FAILS(spec_at(file, 1), kUnimplemented, "object");
}

TEST_CASE_METHOD(NoLeaks, "Copies can be forbidden") {
  const Handle file = open(sample_npz(), TB_OPEN_NO_COPY);
  CHECK(values(make(TB_FindTensor, file, "stored")) == iota(6));
  CHECK_FAILS(make(TB_FindTensor, file, "deflated"), kPrecondition, "compressed");
  CHECK_FAILS(first_of(foreign_npy(), {.flags = TB_OPEN_NO_COPY}), kPrecondition, "big-endian");
}

TEST_CASE_METHOD(NoLeaks, "Writes to a copy-on-write mapping stay with that opening") {
  const TempFile path(plain_npy());
  const Handle file = make(TB_OpenFile, path.path(), TB_OPEN_COPY_ON_WRITE);
  const int32_t nine = 9;
  ok(TB_TensorWrite(make(TB_FileTensorAt, file, 0), &nine, sizeof nine));
  CHECK(values(make(TB_FileTensorAt, file, 0)) == Ints{9, 1, 2, 3, 4, 5});
  CHECK(path.is_mapped());
  CHECK(read_file(path.path()) == plain_npy());
}

TEST_CASE_METHOD(Shards, "Each limit takes its own value and refuses one more, by name") {
  const auto check_limit = [](const auto& open_with, const std::string& content,
                              int64_t TB_OpenOptions::* limit, const char* name, int64_t needed) {
    CAPTURE(content.substr(0, 12), name);
    TB_OpenOptions options = {};
    options.*limit = needed;
    CHECK_NOTHROW(open_with(content, options));
    options.*limit = needed - 1;
    CHECK_FAILS(open_with(content, options), kExhausted, name);
    options.*limit = -1;
    CHECK_FAILS(open_with(content, options), kInvalid, name);
  };
  const auto index = [&](const std::string& text, TB_OpenOptions options) {
    return open_index(text, options);
  };
  const auto header = &TB_OpenOptions::max_header_bytes;
  check_limit(first_of, shard("a"), header, "max_header_bytes", std::ssize(shard("a")) - 9);
  check_limit(first_of, plain_npy(), header, "max_header_bytes", std::ssize(plain_npy()) - 34);
  check_limit(index, kIndex + std::string(50, ' '), header, "max_header_bytes",
              std::ssize(std::string(kIndex)) + 50);
  const std::string entry = gguf::entry("k", gguf::kString, gguf::text("v"));
  check_limit(open_from_storage, gguf::file({entry}, {}), header, "max_header_bytes",
              24 + std::ssize(entry));

  const auto nesting = &TB_OpenOptions::max_nesting;
  check_limit(first_of, shard("a"), nesting, "max_nesting", 3);
  check_limit(first_of, gguf::sample(), nesting, "max_nesting", 2);
  check_limit(index, kIndex, nesting, "max_nesting", 4);

  const auto count = &TB_OpenOptions::max_tensor_count;
  check_limit(first_of, sample_npz(), count, "max_tensor_count", 3);
  check_limit(first_of, plain_npy() + plain_npy(), count, "max_tensor_count", 2);
  check_limit(first_of, gguf::sample(), count, "max_tensor_count", 4);
  check_limit(index, R"({"weight_map":{"a":"one","b":"two"}})", count, "max_tensor_count", 2);

  check_limit(first_of, zip({{"t.npy", plain_npy(), Z_DEFLATED}}),
              &TB_OpenOptions::max_inflated_bytes, "max_inflated_bytes", std::ssize(plain_npy()));
}

TEST_CASE_METHOD(NoLeaks, "Options are checked, and may be older or newer than the library's") {
  const TempFile path(sample_npz());
  const auto open_with = [&](TB_OpenOptions options) {
    if (options.struct_size == 0) options.struct_size = sizeof options;
    return make(TB_OpenFileWithOptions, path.path(), &options);
  };
  CHECK_FAILS(open_with({.flags = TB_OPEN_IN_MEMORY | TB_OPEN_COPY_ON_WRITE}), kInvalid, "both");
  CHECK_FAILS(open_with({.flags = TB_MEMORY_READ_ONLY}), kInvalid, "flags");
  CHECK_FAILS(open_with({.untyped_dtype = 255}), kInvalid, "255");
  CHECK_NOTHROW(
      open_with({.struct_size = offsetof(TB_OpenOptions, max_nesting), .max_tensor_count = 1}));
  Longer<TB_OpenOptions> newer;
  CHECK_NOTHROW(make(TB_OpenFileWithOptions, path.path(), &newer.known));
  newer.unknown = 1;
  CHECK_FAILS(make(TB_OpenFileWithOptions, path.path(), &newer.known), kInvalid, "options");
}

}  // namespace test
