// A plugin whose own code frees its tensors, perhaps long after the host has closed it.
#include "plugin.h"

#include <stdlib.h>

#ifdef _WIN32
#define aligned_alloc(alignment, size) _aligned_malloc(size, alignment)
#define aligned_free _aligned_free
#else
#define aligned_free free
#endif

// Volatile, so that the compiler reads the digits that the host has put in the file.
static const volatile char version_text[] = VERSION_TAG "0000";

// A static, because a TB_Buffer's deallocator has no argument to carry it.
static Receipts* host_receipts;

static int32_t version(void) {
  int32_t number = 0;
  for (size_t i = sizeof VERSION_TAG - 1; version_text[i]; ++i) {
    number = number * 10 + (version_text[i] - '0');
  }
  return number;
}

// A TB_Deallocator whose `receipt` is the counter to sign.
static void free_and_sign(void* data, size_t length, void* receipt) {
  (void)length;
  free(data);
  *(int32_t*)receipt += version();
}

static TB_Status make_by_storage(TB_Storage* out) {
  void* data = malloc(sizeof(int32_t));
  if (!data) return TB_CODE_RESOURCE_EXHAUSTED;
  const TB_Status status = TB_NewStorage(data, sizeof(int32_t), free_and_sign,
                                         &host_receipts->freed[BY_STORAGE], 0, out);
  if (status) free(data);  // A call that fails takes nothing.
  return status;
}

static void free_buffer(void* data, size_t length) {
  free_and_sign(data, length, &host_receipts->freed[BY_BUFFER]);
}

static TB_Status make_by_buffer(TB_Storage* out) {
  void* data = malloc(sizeof(int32_t));
  if (!data) return TB_CODE_RESOURCE_EXHAUSTED;
  TB_Buffer buffer = {data, sizeof(int32_t), free_buffer};
  const TB_Status status = TB_StorageFromBuffer(&buffer, 0, out);
  if (status) free(data);
  return status;
}

static TB_Status allocate(size_t size, size_t alignment, void* arg, void** data,
                          size_t* allocated_bytes) {
  (void)arg;
  *allocated_bytes = (size + alignment - 1) / alignment * alignment;
  *data = aligned_alloc(alignment, *allocated_bytes);
  return *data ? 0 : TB_NewStatus(TB_CODE_RESOURCE_EXHAUSTED, "the plugin is out of memory");
}

static void deallocate(void* data, size_t size, size_t alignment, void* receipt) {
  (void)size;
  (void)alignment;
  aligned_free(data);
  *(int32_t*)receipt += version();
}

static void destroy_allocator(void* arg) {
  (void)arg;
  host_receipts->allocator_destroyed += version();
}

static TB_Status make_by_allocator(TB_Storage* out) {
  const TB_AllocatorSpec spec = {.struct_size = sizeof spec,
                                 .name = "plugin",
                                 .allocate = allocate,
                                 .deallocate = deallocate,
                                 .destroy = destroy_allocator,
                                 .arg = &host_receipts->freed[BY_ALLOCATOR]};
  TB_Allocator allocator = 0;
  TB_Status status = TB_NewAllocator(&spec, 0, &allocator);
  if (!status) status = TB_AllocateStorage(sizeof(int32_t), 0, allocator, 0, out);
  TB_Release(allocator);  // The storage keeps it.
  return status;
}

static TB_Status make_tensor(TB_Status (*make_storage)(TB_Storage*), TB_Tensor* out) {
  const TB_TensorSpec scalar = {.struct_size = sizeof scalar, .dtype = TB_INT32};
  const int32_t value = version();
  TB_Storage storage = 0;
  TB_Status status = make_storage(&storage);
  if (!status) status = TB_NewTensorFromSpec(&scalar, storage, out);
  if (!status) status = TB_TensorWrite(*out, &value, sizeof value);
  TB_Release(storage);  // The tensor keeps it.
  return status;
}

TB_Status plugin_make(Receipts* receipts, TB_Tensor tensors[WAYS]) {
  host_receipts = receipts;
  TB_Status status = make_tensor(make_by_storage, &tensors[BY_STORAGE]);
  if (!status) status = make_tensor(make_by_buffer, &tensors[BY_BUFFER]);
  if (!status) status = make_tensor(make_by_allocator, &tensors[BY_ALLOCATOR]);
  return status;
}
