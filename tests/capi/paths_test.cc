// What systems differ on: the spelling of paths, files that are in use, and shared memory.
#include <algorithm>
#include <array>

#include "tests/capi/files.h"
#include "tests/capi/support.h"

namespace test {
namespace {

Handle named(const char* name, const Ints& content) {
  return make(TB_Rename, tensor_of(TB_INT32, {std::ssize(content)}, content), name);
}

void save(const std::string& path, const Ints& content) {
  const Handle tensor = named("w", content);
  ok(TB_SaveFile(path.c_str(), std::array<TB_Tensor, 1>{tensor}.data(), 1, 0));
}

Handle load(const std::string& path) {
  return make(TB_FindTensor, make(TB_OpenFile, path.c_str(), 0), "w");
}

// Gives a shard to each of the two tensors, "w" and "b".
void save_shards(const std::string& folder, const Ints& content) {
  const Handle first = named("w", content), second = named("b", content);
  const TB_SaveOptions options = {.struct_size = sizeof options, .max_shard_bytes = 4};
  const TB_Tensor tensors[] = {first, second};
  ok(TB_SaveTensors(folder.c_str(), nullptr, tensors, 2, &options));
}

uint8_t* bytes_in(TB_Storage storage) {
  return static_cast<uint8_t*>(const_cast<void*>(TB_StorageData(storage)));
}

Handle open_naming(const TempFolder& folder, const std::string& shard) {
  return load(
      folder.write("model.safetensors.index.json", R"({"weight_map": {"w": ")" + shard + R"("}})"));
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "Paths are UTF-8, and may be long") {
  const TempFolder folder;
  std::string path = folder.path("");
  for (int depth = 1; depth <= 4; ++depth) {
    path += "модель 模型 🙂 " + std::string(100, 'x') + "/";
    save_shards(path, {depth});
    CHECK(values(load(path)) == Ints{depth});
  }
  const std::filesystem::path first = *std::filesystem::directory_iterator(folder.path(""));
  CHECK(first.filename().u32string().starts_with(U"модель 模型 🙂 x"));
  save(path + "./../é.safetensors", {5});
  CHECK(values(load(path + "../é.safetensors")) == Ints{5});
}

TEST_CASE_METHOD(NoLeaks, "A save replaces files that are mapped, and leaves their tensors alone") {
  const TempFolder folder;
  const std::string path = folder.path("one.safetensors"), shards = folder.path("shards");
  std::vector<Handle> earlier;
  for (int round = 0; round < 3; ++round) {
    save(path, Ints(50'000, round));
    save_shards(shards, Ints(50'000, round));
    earlier.push_back(load(path));
    earlier.push_back(load(shards));
  }
  for (int i = 0; i < 6; ++i) CHECK(values(earlier[i]) == Ints(50'000, i / 2));
  earlier.clear();
  save_shards(shards, {1});
  CHECK(folder.entries() == 2);
  CHECK(entries_in(shards.c_str()) == 3);
}

TEST_CASE_METHOD(NoLeaks, "A shard's name cannot leave the folder by any system's rules") {
  const TempFolder folder;
  save(folder.path("a.safetensors"), {1});
  CHECK(values(open_naming(folder, R"(.\\a.safetensors)")) == Ints{1});
  for (const char* name :
       {R"(..\\a)", R"(\\a)", "C:a", R"(c:\\a)", R"(\\\\host\\a)", R"(\\\\.\\NUL)"}) {
    CHECK_FAILS(open_naming(folder, name), TB_CODE_DATA_LOSS, "leaves the model's folder");
  }
#ifdef _WIN32
  for (const char* name : {"a.safetensors::$DATA", "a.safetensors.", ".. /a", "NUL", "con.txt",
                           "b/Aux .bin", "COM1", "lpt²", "CONIN$", "a*"}) {
    CAPTURE(name);
    CHECK_FAILS(open_naming(folder, name), TB_CODE_DATA_LOSS, "is not a file's name");
  }
#endif
}

TEST_CASE_METHOD(NoLeaks, "Shared memory is the same through a descriptor, at any offset") {
  constexpr size_t kSize = 131072, kAlignment = 1 << 21;
  const Handle whole = make(TB_AllocateStorage, kSize, kAlignment, 0, TB_MEMORY_SHARED);
  const uint8_t* bytes = bytes_in(whole);
  CHECK(address(bytes) % kAlignment == 0);
  int32_t writable = -1, read_only = -1;
  size_t offset = 0, size = 0;
  ok(TB_ExportSharedStorage(whole, &writable, &offset, &size));
  ok(TB_ExportSharedStorage(make(TB_RetainReadOnly, whole), &read_only, &offset, &size));
  CHECK_FALSE(is_inherited(writable));
  for (const size_t start : {0, 4097, 65536, 70'000}) {
    const Handle writer = make(TB_ImportSharedStorage, writable, start, 1, 0);
    const Handle reader = make(TB_ImportSharedStorage, read_only, start, 1, 0);
    *bytes_in(writer) = 7;
    CHECK((bytes[start] == 7 && *bytes_in(reader) == 7));
    CHECK((info(reader).flags & TB_MEMORY_READ_ONLY) != 0);
  }
  for (const int32_t descriptor : {writable, read_only}) {
    CHECK(TB_StorageSize(make(TB_ImportSharedStorage, descriptor, kSize, 0, 0)) == 0);
    CHECK_FAILS(make(TB_ImportSharedStorage, descriptor, kSize, 1, 0), kOutOfRange);
    CHECK(close_descriptor(descriptor));
  }
  CHECK_FAILS(make(TB_ImportSharedStorage, writable, 0, 1, 0), kInvalid, "is not open");
  const Handle queue = make(TB_NewReleaseQueue);
  ok(TB_GetPollDescriptor(queue, &writable));
  CHECK_FAILS(make(TB_ImportSharedStorage, writable, 0, 0, 0), kPrecondition, "is not a");
}

#ifdef _WIN32
TEST_CASE_METHOD(NoLeaks, "Paths may be spelled in each of Windows's ways") {
  const TempFolder folder;
  std::string path = folder.path("");
  std::ranges::replace(path, '/', '\\');
  save_shards(path + "model\\", {1});
  CHECK(values(load(path + "model\\")) == Ints{1});
  CHECK(values(load(R"(\\?\)" + path + "model")) == Ints{1});
  CHECK(values(load(path + "MODEL\\model.safetensors.index.json")) == Ints{1});
  CHECK_FAILS(load("\xFF.safetensors"), kInvalid, "is not UTF-8");
  CHECK_FAILS(load("NUL"), kInvalid, "is a pipe or a device");
  for (const char* name : {"nul.safetensors", "a:b.safetensors"}) {
    CHECK_FAILS(save(path + name, {1}), kInvalid, "is not a name that Windows gives");
  }
}

TEST_CASE_METHOD(NoLeaks, "A file that is locked or read-only stays whole") {
  const TempFolder folder;
  const std::string path = folder.path("one.safetensors");
  save(path, {1});
  {
    const std::ifstream in_use(path);  // with no FILE_SHARE_DELETE
    CHECK_FAILS(save(path, {2}), TB_CODE_UNAVAILABLE, "cannot replace", "one.safetensors");
  }
  const TempFolder shards;
  save_shards(shards.path(""), {1});
  {
    const std::ifstream in_use(shards.path("model-00002-of-00002.safetensors"));
    CHECK_FAILS(save_shards(shards.path(""), {2}), TB_CODE_UNAVAILABLE, "cannot replace",
                "00002-of");
  }
  CHECK((values(load(shards.path(""))) == Ints{1} && shards.entries() == 3));
  REQUIRE(SetFileAttributesA(path.c_str(), FILE_ATTRIBUTE_READONLY));
  CHECK_FAILS(save(path, {2}), TB_CODE_PERMISSION_DENIED, "one.safetensors");
  SetFileAttributesA(path.c_str(), FILE_ATTRIBUTE_NORMAL);
  CHECK(values(load(path)) == Ints{1});
  CHECK(folder.entries() == 1);
}
#endif

}  // namespace test
