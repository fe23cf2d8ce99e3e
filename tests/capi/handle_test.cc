// Statuses, handles and accounting.
#include <algorithm>
#include <set>
#include <thread>

#include "tests/capi/files.h"
#include "tests/capi/support.h"

namespace test {

TEST_CASE_METHOD(NoLeaks, "The library is the version of its headers") {
  CHECK(TB_Version() == TB_VERSION);
}

TEST_CASE_METHOD(NoLeaks, "A status carries its code and message, and never equals the code") {
  CHECK(TB_NewStatus(TB_CODE_OK, "ignored") == 0);
  CHECK(TB_GetCode(0) == TB_CODE_OK);
  for (int32_t code = TB_CODE_CANCELLED; code <= TB_CODE_UNAUTHENTICATED; ++code) {
    const TB_Status status = TB_NewStatus(code, "100% %s");
    CHECK(status != code);
    CHECK((status & 0xFF) == code);
    CHECK(TB_GetCode(status) == code);
    CHECK(TB_GetCode(code) == code);
    CHECK(message(status) == "100% %s");
  }
  for (const int32_t code : {17, 255, 256, 259, -1, INT32_MIN}) {
    CHECK(TB_GetCode(TB_NewStatus(code, "odd")) == TB_CODE_UNKNOWN);
  }
  for (const int32_t number : {17, 255, 256, -1, INT32_MIN, INT32_MAX}) {
    CHECK(TB_GetCode(number) == TB_CODE_UNKNOWN);
    CHECK(message(number) == message(TB_CODE_UNKNOWN));
  }
  const TB_Status silent = TB_NewStatus(TB_CODE_ABORTED, nullptr);
  CHECK(silent != TB_CODE_ABORTED);
  CHECK(message(silent) == message(TB_CODE_ABORTED));
}

TEST_CASE_METHOD(NoLeaks, "The last 4,096 messages are kept, and older ones give the code's name") {
  const TB_Status first = TB_NewStatus(TB_CODE_NOT_FOUND, "first");
  for (int i = 0; i < 4095; ++i) TB_NewStatus(TB_CODE_NOT_FOUND, "later");
  CHECK(message(first) == "first");
  TB_NewStatus(TB_CODE_NOT_FOUND, "one too many");
  CHECK(message(first) == message(TB_CODE_NOT_FOUND));
  CHECK_THAT(message(first), Catch::Matches(".*not.found", Catch::CaseSensitive::No));
  CHECK(TB_GetCode(first) == TB_CODE_NOT_FOUND);
}

TEST_CASE_METHOD(NoLeaks, "A message that is not yet read outlasts any number that are") {
  const TB_Status late = TB_NewStatus(TB_CODE_NOT_FOUND, "late");
  for (int i = 0; i < 20000; ++i) message(TB_NewStatus(TB_CODE_NOT_FOUND, "read at once"));
  CHECK(message(late) == "late");
}

TEST_CASE_METHOD(NoLeaks, "A message is cut between characters") {
  const TB_Status status = TB_NewStatus(TB_CODE_INTERNAL, "a€b");
  const std::string cuts[] = {"", "a", "a", "a", "a€", "a€b", "a€b"};
  for (size_t capacity = 1; capacity <= std::size(cuts); ++capacity) {
    std::string out(8, '?');
    CHECK(address(TB_Message(status, out.data(), capacity)) == address(out.data()));
    CHECK(out.substr(0, out.find('\0')) == cuts[capacity - 1]);
    CHECK(out[capacity] == '?');
  }
  char untouched = '?';
  CHECK(address(TB_Message(status, &untouched, 0)) == address(&untouched));
  CHECK(untouched == '?');

  std::string long_text;
  for (int i = 0; i < TB_MESSAGE_CAPACITY; ++i) long_text += "é";
  char out[4 * TB_MESSAGE_CAPACITY];
  TB_Message(TB_NewStatus(TB_CODE_INTERNAL, long_text.c_str()), out, sizeof out);
  CHECK(out == long_text.substr(0, TB_MESSAGE_CAPACITY - 2));
}

TEST_CASE_METHOD(NoLeaks, "A message is read on another thread after its own has ended") {
  TB_Status status = 0;
  std::thread([&] { status = TB_NewStatus(TB_CODE_ABORTED, "from afar"); }).join();
  TB_NewStatus(TB_CODE_ABORTED, "from here");
  CHECK(message(status) == "from afar");
}

TEST_CASE_METHOD(NoLeaks, "Handles lie in [2^32, 2^53) and are never issued twice") {
  const Handle storage = allocate_storage(1);
  std::vector<TB_Handle> issued(100'000);
  for (TB_Handle& handle : issued) handle = make(TB_Retain, storage);
  std::sort(issued.begin(), issued.end());
  CHECK(issued.front() >= uint64_t{1} << 32);
  CHECK(issued.back() < uint64_t{1} << 53);
  CHECK((std::adjacent_find(issued.begin(), issued.end()) == issued.end()));
}

TEST_CASE_METHOD(NoLeaks, "A released handle stays dead however often its slot is used again") {
  const Handle storage = allocate_storage(1);
  const TB_Handle dead = make(TB_Retain, storage);
  bool revived = false;
  for (int i = 0; i < 100'000; ++i) {
    const Handle next = make(TB_Retain, storage);
    revived |= TB_HandleKind(dead) != -1;
  }
  CHECK_FALSE(revived);
}

TEST_CASE_METHOD(NoLeaks, "16 million handles may be live, and then calls fail", "[capacity]") {
  const Handle storage = allocate_storage(1);
  std::vector<Handle> owners;
  owners.reserve(size_t{1} << 24);
  for (TB_Handle next = 0; TB_Retain(storage, &next) == 0;) owners.emplace_back(next);
  CHECK(TB_LiveHandleCount() >= 16'000'000);
  Lender lender;
  CHECK_FAILS(lender.tensor({2}), TB_CODE_RESOURCE_EXHAUSTED, "handles");
  CHECK(lender.returns == 0);
  owners.pop_back();
  CHECK(values(lender.tensor({2})) == Ints{0, 1});
}

TEST_CASE_METHOD(NoLeaks, "A tensor released twice is freed once and then has no shape") {
  Lender lender;
  const TB_Tensor tensor = lender.tensor({2, 3}).take();
  CHECK(TB_Release(tensor) == 0);
  CHECK_FAILS(TB_Release(tensor), kInvalid, "released");
  CHECK(TB_NumDims(tensor) == -1);
  CHECK(TB_Dim(tensor, 0) == -1);
  CHECK_FAILS(spec_of(tensor), kInvalid, "released");
  CHECK(lender.returns == 1);
  CHECK(TB_Release(0) == 0);
}

TEST_CASE_METHOD(NoLeaks, "A double release cannot take another owner's reference") {
  Lender lender;
  const TB_Tensor mine = lender.tensor({2}).take();
  Handle yours = make(TB_Retain, mine);
  CHECK(yours != mine);
  ok(TB_Release(mine));
  CHECK_FAILS(TB_Release(mine), kInvalid);
  CHECK(lender.returns == 0);
  CHECK(values(yours) == Ints{0, 1});
  yours.release();
  CHECK(lender.returns == 1);
}

TEST_CASE_METHOD(NoLeaks, "Owners may let go in any order") {
  std::array order = {0, 1, 2, 3, 4};
  do {
    Lender lender;
    Handle owners[5];
    owners[0] = lender.storage();
    owners[1] = make(TB_SliceStorage, owners[0], 8, 64);
    owners[2] = strided(owners[1], {2, 3}, {});
    owners[3] = transpose(owners[2]);
    owners[4] = make(TB_RetainReadOnly, owners[3]);
    for (const int owner : order) {
      REQUIRE(lender.returns == 0);
      owners[owner].release();
    }
    REQUIRE(lender.returns == 1);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_CASE_METHOD(NoLeaks, "TB_ReleaseDeallocator lets another owner hold a handle") {
  Lender lender;
  const TB_Tensor inner = lender.tensor({4}).take();
  Handle outer = make(TB_NewStorage, TB_TensorMutableData(inner), 16, TB_ReleaseDeallocator,
                      reinterpret_cast<void*>(inner), 0);
  CHECK(lender.returns == 0);
  outer.release();
  CHECK(lender.returns == 1);
  CHECK(TB_HandleKind(inner) == -1);
}

TEST_CASE_METHOD(NoLeaks, "TB_SharesRoot follows views and slices, not addresses") {
  Lender lender;
  const Handle root = lender.storage();
  const Handle left = make(TB_SliceStorage, root, 0, 8);
  const Handle right = strided(make(TB_SliceStorage, root, 8, 8), {2}, {});
  CHECK(TB_SharesRoot(root, root) == 1);
  CHECK(TB_SharesRoot(left, right) == 1);
  CHECK(TB_SharesRoot(transpose(right), root) == 1);
  CHECK(TB_SharesRoot(root, lender.storage()) == 0);
  const Handle small = counting({2});
  CHECK(TB_SharesRoot(small, make(TB_TensorStorage, small)) == 1);
  CHECK(TB_SharesRoot(small, make(TB_CloneTensor, small, 0, 0)) == 0);
}

TEST_CASE_METHOD(NoLeaks, "TB_IsOnlyReference sees handles, views, slices and exports") {
  Lender lender;
  for (const Handle& tensor : {counting({4}), counting({100'000}), lender.tensor({4})}) {
    CHECK(TB_IsOnlyReference(tensor) == 1);
    for (const auto share : {TB_Retain, TB_RetainReadOnly, TB_TensorStorage}) {
      const Handle other = make(share, tensor);
      CHECK(TB_IsOnlyReference(tensor) == 0);
      CHECK(TB_IsOnlyReference(other) == 0);
    }
    Handle view = transpose(tensor);
    CHECK(TB_IsOnlyReference(tensor) == 0);
    CHECK(TB_IsOnlyReference(view) == 0);
    view.release();
    TB_Buffer exported = {};
    ok(TB_StorageToBuffer(make(TB_TensorStorage, tensor), &exported));
    CHECK(TB_IsOnlyReference(tensor) == 0);
    exported.data_deallocator(const_cast<void*>(exported.data), exported.length);
    CHECK(TB_IsOnlyReference(tensor) == 1);
  }
  Handle root = allocate_storage(8);
  const Handle slice = make(TB_SliceStorage, root, 0, 4);
  CHECK(TB_IsOnlyReference(slice) == 0);
  root.release();
  CHECK(TB_IsOnlyReference(slice) == 1);
  const Handle last_view = transpose(counting({2, 2}));
  CHECK(TB_IsOnlyReference(last_view) == 1);
  const Handle last_storage = make(TB_TensorStorage, counting({2, 2}));
  CHECK(TB_IsOnlyReference(last_storage) == 1);
}

TEST_CASE_METHOD(NoLeaks, "TB_Describe writes one line, as snprintf would") {
  const Handle tensor = make(TB_Rename, allocate(TB_FLOAT32, {2, 3}), "w");
  const std::string text = describe(tensor);
  CHECK_THAT(text, Contains("\"w\"") && Contains("float32[2, 3]") && Contains("24 bytes"));
  CHECK_THAT(text, !Contains("read-only"));
  CHECK_THAT(describe(make(TB_RetainReadOnly, tensor)), Contains("read-only"));
  CHECK_THAT(describe(make(TB_Rename, tensor, "two\nlines")), !Contains("\n"));
  CHECK_THAT(describe(allocate_storage(77)), Contains("storage") && Contains("77 bytes"));
  char out[] = "????????";
  CHECK(TB_Describe(tensor, out, 5) == std::ssize(text));
  CHECK(out == text.substr(0, 4));
  CHECK(out[5] == '?');
}

TEST_CASE_METHOD(NoLeaks, "Bytes are counted once for each root, by where they come from") {
  const TB_MemoryStats before = stats();
  Lender lender;
  const TempFile file("0123456789");
  const Handle allocated = allocate(TB_FLOAT32, {250});
  const Handle view = reshape(allocated, {10, 25});
  const Handle wrapped = lender.storage();
  const Handle slice = make(TB_SliceStorage, wrapped, 4, 4);
  const Handle mapped = make(TB_MapStorage, file.path(), 3, 5, 0);
  TB_Buffer* exported = TB_NewBuffer();
  ok(TB_StorageToBuffer(allocate_storage(7), exported));
  const TB_MemoryStats now = stats();
  TB_DeleteBuffer(exported);
  CHECK(now.live_handles - before.live_handles == 5);
  CHECK(now.live_handles == TB_LiveHandleCount());
  CHECK(now.live_storages - before.live_storages == 4);
  CHECK(now.allocated_bytes - before.allocated_bytes == 1007);
  CHECK(now.wrapped_bytes - before.wrapped_bytes == 256);
  CHECK(now.mapped_bytes - before.mapped_bytes == 5);
}

TEST_CASE_METHOD(NoLeaks, "The peak remembers memory that has gone") {
  const TB_MemoryStats before = stats();
  const int64_t size = before.peak_allocated_bytes - before.allocated_bytes + 10;
  allocate_storage(size).release();
  CHECK(stats().peak_allocated_bytes == before.peak_allocated_bytes + 10);
}

TEST_CASE_METHOD(NoLeaks, "Counts are exact after the threads that made the objects have ended") {
  const TB_MemoryStats before = stats();
  std::vector<Handle> made(8);
  for (Handle& handle : made) std::thread([&] { handle = allocate_storage(100); }).join();
  CHECK(stats().live_handles - before.live_handles == 8);
  CHECK(stats().allocated_bytes - before.allocated_bytes == 800);
}

TEST_CASE_METHOD(NoLeaks, "TB_GetMemoryStats writes nothing past struct_size") {
  TB_MemoryStats old = {.struct_size = offsetof(TB_MemoryStats, live_storages),
                        .live_handles = -7,
                        .live_storages = -7};
  ok(TB_GetMemoryStats(&old));
  CHECK(old.struct_size == offsetof(TB_MemoryStats, live_storages));
  CHECK(old.live_handles == TB_LiveHandleCount());
  CHECK(old.live_storages == -7);
}

TEST_CASE_METHOD(NoLeaks, "TB_ListLiveHandles lists what is live, up to the capacity") {
  REQUIRE(TB_LiveHandleCount() == 0);
  std::vector<Handle> owners;
  owners.reserve(10'000);
  for (int i = 0; i < 10'000; ++i) owners.push_back(allocate_storage(1));
  owners.erase(owners.begin() + 100, owners.begin() + 5100);
  size_t count = 0;
  ok(TB_ListLiveHandles(nullptr, 0, &count));
  REQUIRE(count == 5000);
  std::vector<TB_Handle> listed(count);
  ok(TB_ListLiveHandles(listed.data(), 2, &count));
  CHECK(count == 5000);
  CHECK(listed[2] == 0);
  ok(TB_ListLiveHandles(listed.data(), listed.size(), &count));
  CHECK((std::set(listed.begin(), listed.end()) ==
         std::set<TB_Handle>(owners.begin(), owners.end())));
}

}  // namespace test
