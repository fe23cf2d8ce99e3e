// Statuses, handles, buffers, storages, allocators, arenas, queues and shared memory.
#define _POSIX_C_SOURCE 200809L  // NOLINT(bugprone-reserved-identifier)

#include <poll.h>
#include <unistd.h>

#include "check.h"

static TB_StorageInfo info_of(TB_Storage storage) {
  TB_StorageInfo info = {.struct_size = sizeof info};
  OK(TB_GetStorageInfo(storage, &info));
  return info;
}

static void statuses(void) {
  char text[TB_MESSAGE_CAPACITY];
  const TB_Status status = TB_NewStatus(TB_CODE_ABORTED, "no luck");
  CHECK(TB_Version() >= TB_VERSION && TB_Version() / 1000000 == 1);
  CHECK(TB_GetCode(status) == TB_CODE_ABORTED && status != TB_CODE_ABORTED);
  CHECK(equal(TB_Message(status, text, sizeof text), "no luck"));
  CHECK(equal(TB_Message(status, text, 3), "no"));
}

static void handles(void) {
  char bytes[8] = "";
  int freed = 0;
  TB_Storage first = 0;
  OK(TB_NewStorage(bytes, sizeof bytes, count_call, &freed, 0, &first));
  CHECK(TB_HandleKind(first) == TB_KIND_STORAGE && TB_IsOnlyReference(first) == 1);
  CHECK(TB_Describe(first, NULL, 0) > 0 && memory_stats().wrapped_bytes == 8);
  TB_Handle listed[2] = {0};
  size_t count = 0;
  OK(TB_ListLiveHandles(listed, 2, &count));
  CHECK(count == 1 && listed[0] == first);

  const TB_Storage second = MAKE(TB_Retain, first);
  const TB_Storage constant = MAKE(TB_RetainReadOnly, first);
  CHECK(second != first && TB_SharesRoot(first, second) == 1 && TB_IsOnlyReference(first) == 0);
  CHECK(TB_StorageMutableData(second) == bytes && TB_StorageMutableData(constant) == NULL);
  TB_ReleaseDeallocator(NULL, 0, (void*)(uintptr_t)first);
  FAILS(TB_Release(first), TB_CODE_INVALID_ARGUMENT);
  OK(TB_Release(0));
  CHECK(TB_HandleKind(first) == -1 && TB_StorageData(first) == NULL && freed == 0);
  release_all();
  CHECK(freed == 1);
}

static void buffers(void) {
  TB_Buffer* buffer = TB_NewBufferFromString("abc", 3);
  const TB_Buffer fields = TB_GetBuffer(buffer);
  CHECK(fields.length == 3 && memcmp(fields.data, "abc", 3) == 0 && fields.data_deallocator);
  const TB_Storage storage = MAKE(TB_StorageFromBuffer, buffer, TB_MEMORY_READ_ONLY);
  CHECK(buffer->data == NULL && TB_StorageData(storage) == fields.data);
  TB_DeleteBuffer(buffer);
  buffer = TB_NewBuffer();
  OK(TB_StorageToBuffer(storage, buffer));
  CHECK(buffer->data == fields.data && buffer->length == 3);
  TB_DeleteBuffer(buffer);
  release_all();
}

static void storages(void) {
  const TB_Storage root = MAKE(TB_AllocateStorage, 100, 256, 0, TB_MEMORY_ZEROED);
  const char* data = TB_StorageData(root);
  CHECK((uintptr_t)data % 256 == 0 && data[99] == 0 && memory_stats().allocated_bytes == 100);
  const TB_Storage slice = MAKE(TB_SliceStorage, root, 10, 20);
  CHECK(TB_StorageData(slice) == data + 10 && TB_StorageSize(slice) == 20);
  CHECK(TB_StorageSize(MAKE(TB_StorageRoot, slice)) == 100);
  const TB_StorageInfo info = info_of(slice);
  CHECK(info.root_offset == 10 && equal(info.allocator_name, "default") && info.owns_memory == 1);
  CHECK(info.allocation_type == TB_ALLOCATION_DYNAMIC && info.device_type == TB_DEVICE_CPU);
  FAILS(TB_SliceStorage(root, 90, 20, &made), TB_CODE_OUT_OF_RANGE);
  CHECK(made == 0);

  const TB_Storage mapped = MAKE(TB_MapStorage, "files/float32.npy", 1, 5, 0);
  CHECK(memcmp(TB_StorageData(mapped), "NUMPY", 5) == 0);
  CHECK(info_of(mapped).allocation_type == TB_ALLOCATION_MAPPED);
  CHECK(info_of(mapped).flags & TB_MEMORY_READ_ONLY);
  release_all();
}

static void pools(void) {
  const TB_Allocator pool = MAKE(TB_NewPoolAllocator, 1 << 20);
  CHECK(TB_HandleKind(pool) == TB_KIND_ALLOCATOR);
  CHECK(TB_StorageSize(MAKE(TB_AllocateStorage, 5000, 0, pool, 0)) == 5000);
  release_all();
}

static void arenas(void) {
  const TB_ArenaRequest requests[] = {{.size = 128, .first_use = 0, .last_use = 1},
                                      {.size = 128, .first_use = 2, .last_use = 3},
                                      {.size = 128, .flags = TB_ARENA_PERSISTENT}};
  size_t offsets[3] = {0};
  size_t size = 0;
  OK(TB_PlanArena(requests, 3, offsets, &size));
  CHECK(size == 256 && offsets[0] == offsets[1] && offsets[0] + offsets[2] == 128);
  const TB_Arena arena = MAKE(TB_NewArena, requests, 3, 0, TB_MEMORY_ZEROED);
  CHECK(TB_ArenaSize(arena) == 256 && TB_ArenaOffset(arena, 2) == (int64_t)offsets[2]);
  const TB_TensorSpec spec = {sizeof spec, .dtype = TB_FLOAT32, .rank = 1, .dims = INTS(2)};
  const TB_Tensor tensor = MAKE(TB_NewArenaTensor, arena, 2, &spec);
  HOLDS(tensor, 0, 0);
  CHECK(spec_of(tensor).allocation_type == TB_ALLOCATION_ARENA_PERSISTENT);
  release_all();
}

static int is_readable(TB_Handle fence_or_queue) {
  int32_t descriptor = -1;
  OK(TB_GetPollDescriptor(fence_or_queue, &descriptor));
  return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 1;
}

static void polling(void) {
  char bytes[8] = "";
  TB_ReleaseQueue queue = 0;
  TB_Storage lent = 0;
  OK(TB_NewReleaseQueue(&queue));
  OK(TB_NewQueuedStorage(bytes, sizeof bytes, keep(queue), 77, 0, &lent));
  CHECK(!is_readable(queue));
  OK(TB_Release(lent));
  CHECK(is_readable(queue));
  uint64_t tokens[2] = {0};
  size_t count = 0;
  OK(TB_DrainReleaseQueue(queue, 0, tokens, 2, &count));
  CHECK(count == 1 && tokens[0] == 77);

  TB_Signal signal = 0;
  const TB_Fence fence = MAKE(TB_NewFence, &signal);
  CHECK(!is_readable(fence));
  OK(TB_SignalFence(keep(signal), 0));
  CHECK(is_readable(fence));
  release_all();
}

static void shared_memory(void) {
  const TB_Storage storage = MAKE(TB_AllocateStorage, 64, 0, 0, TB_MEMORY_SHARED);
  int32_t descriptor = -1;
  size_t offset = 0;
  size_t size = 0;
  OK(TB_ExportSharedStorage(storage, &descriptor, &offset, &size));
  const TB_Storage import =
      MAKE(TB_ImportSharedStorage, descriptor, offset, size, TB_SHARED_KEEP_DESCRIPTOR);
  CHECK(close(descriptor) == 0 && size == 64 && (info_of(import).flags & TB_MEMORY_SHARED));
  memcpy(TB_StorageMutableData(storage), "seen", 5);
  CHECK(equal(TB_StorageData(import), "seen"));
  release_all();
}

int main(void) {
  statuses();
  handles();
  buffers();
  storages();
  pools();
  arenas();
  polling();
  shared_memory();
  return 0;
}
