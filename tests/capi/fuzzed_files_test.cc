// Files of the kinds that fuzzing has found faults with.
#include <sys/stat.h>

#include <string>

#include "tests/capi/files.h"
#include "tests/capi/support.h"

using namespace test;

namespace {

Handle open_index(const TempFolder& folder, const std::string& json) {
  return make(TB_OpenFile, folder.write("index.json", json).c_str(), 0);
}

Handle open_empty_tensor(const std::string& shape) {
  return open(safetensors(R"({"t":{"dtype":"U8","data_offsets":[0,0],"shape":)" + shape + "}}"));
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "An index that names no regular file is blamed, and not the caller") {
  const TempFolder folder;
  std::filesystem::create_directory(folder.path("folder"));
  const auto open_naming = [&](const std::string& shard) {
    return open_index(folder, R"({"weight_map": {"w": ")" + shard + R"("}})");
  };
  CHECK_FAILS(open_naming("folder"), TB_CODE_DATA_LOSS, R"(shard "folder")", "is a directory");
#ifndef _WIN32
  std::filesystem::create_symlink("loop", folder.path("loop"));
  REQUIRE(mkfifo(folder.path("pipe").c_str(), 0600) == 0);
  CHECK_FAILS(open_naming("pipe"), TB_CODE_DATA_LOSS, R"(shard "pipe")", "is a pipe");
  CHECK_FAILS(open_naming("loop"), TB_CODE_DATA_LOSS, R"(shard "loop")", "cannot open");
  CHECK_FAILS(open_naming(std::string(5000, 'x')), TB_CODE_DATA_LOSS, "shard", "cannot open");
#endif
}

TEST_CASE_METHOD(NoLeaks, "A NUL does not end an index") {
  const TempFolder folder;
  const std::string index = R"({"weight_map": {}})";
  CHECK(TB_FileTensorCount(open_index(folder, index)) == 0);
  for (const char* rest : {"", "anything", "\xFF"}) {
    CHECK_FAILS(open_index(folder, index + '\0' + rest), TB_CODE_DATA_LOSS, "at byte 18", "NUL");
  }
}

TEST_CASE_METHOD(NoLeaks, "Half of a surrogate pair is refused in any text of an index") {
  const TempFolder folder;
  for (const char* json :
       {R"({"weight_map": {"\ude00": "shard"}})", R"({"weight_map": {"w": "\ude00"}})",
        R"({"weight_map": {}, "metadata": {"\ude00": 1}})",
        R"({"weight_map": {}, "metadata": {"k": "a\udfff"}})",
        R"({"weight_map": {}, "metadata": {"k": ["\udc00"]}})",
        R"({"weight_map": {}, "metadata": {"k": {"\ude00": 1}}})"}) {
    CAPTURE(json);
    CHECK_FAILS(open_index(folder, json), TB_CODE_DATA_LOSS, "is not valid Unicode");
  }

  const Handle file =
      open_index(folder, R"({"weight_map": {}, "metadata": {"k": "\ud83d\ude00"}})");
  TB_Metadata entry = {.struct_size = sizeof entry};
  ok(TB_FindMetadata(file, "k", &entry));
  CHECK(entry.value == std::string("\xF0\x9F\x98\x80"));
}

TEST_CASE_METHOD(NoLeaks, "An empty safetensors tensor may have large dims beside its 0") {
  constexpr int64_t kLarge = int64_t{1} << 61;
  const std::string large = std::to_string(kLarge);
  CHECK(dims_of(make(TB_FileTensorAt, open_empty_tensor("[" + large + ",0]"), 0)) ==
        Dims{kLarge, 0});
  CHECK(dims_of(make(TB_FileTensorAt, open_empty_tensor("[0," + large + "]"), 0)) ==
        Dims{0, kLarge});
}

TEST_CASE_METHOD(NoLeaks, "Dims that overflow beside a 0 are the file's fault") {
  for (const char* shape :
       {"[0,4294967296,4294967296]", "[4294967296,0,4294967296]", "[4294967296,4294967296,0]"}) {
    CAPTURE(shape);
    const Handle file = open_empty_tensor(shape);
    TB_TensorSpec spec = {.struct_size = sizeof spec};
    CHECK_FAILS(TB_GetFileTensorSpec(file, 0, &spec), TB_CODE_DATA_LOSS, "overflows");
    CHECK_FAILS(make(TB_FileTensorAt, file, 0), TB_CODE_DATA_LOSS, "overflows");
  }
}
