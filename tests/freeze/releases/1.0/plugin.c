// A plugin with every kind of callback table, and a device that is plain memory.
#include "plugin.h"

#include <stdlib.h>
#include <string.h>

static TB_Status allocate(size_t size, size_t alignment, void* arg, void** data,
                          size_t* allocated_bytes) {
  (void)arg;
  if (size > 1000) return TB_NewStatus(TB_CODE_UNAVAILABLE, "the plugin is small");
  *allocated_bytes = (size + alignment - 1) / alignment * alignment;
  *data = aligned_alloc(alignment, *allocated_bytes);
  return *data ? 0 : TB_CODE_RESOURCE_EXHAUSTED;
}

static void deallocate(void* data, size_t size, size_t alignment, void* arg) {
  if (size == 24 && alignment == 128) ++((Calls*)arg)->deallocate;
  free(data);
}

static void destroy(void* arg) { ++((Calls*)arg)->destroy; }

static TB_Status new_allocator(Calls* calls, TB_Allocator* out) {
  const TB_AllocatorSpec spec = {sizeof spec, "plugin", allocate, deallocate, destroy, calls};
  return TB_NewAllocator(&spec, TB_MEMORY_KEEP_MODULE, out);
}

static char* address(int64_t buffer_handle) { return (char*)(intptr_t)buffer_handle; }

static TB_Status allocate_buffer(size_t size, void* arg, int64_t* buffer_handle) {
  (void)arg;
  *buffer_handle = (intptr_t)calloc(size + 1, 1);
  return *buffer_handle ? 0 : TB_CODE_RESOURCE_EXHAUSTED;
}

// This one says that it has finished through a fence, and copy_to by returning.
static TB_Status copy_from(TB_DelegateCopy* copy, void* arg) {
  ++((Calls*)arg)->copy_from;
  if (TB_StorageSize(copy->storage) != (int64_t)copy->size) return TB_CODE_INTERNAL;
  memcpy(copy->host, address(copy->buffer_handle), copy->size);
  TB_Signal signal = 0;
  TB_Status status = TB_NewFence(&signal, &copy->pending);
  if (!status) status = TB_SignalFence(signal, 0);
  TB_Release(signal);
  return status;
}

static TB_Status copy_to(TB_DelegateCopy* copy, void* arg) {
  ++((Calls*)arg)->copy_to;
  memcpy(address(copy->buffer_handle), copy->host, copy->size);
  return 0;
}

static void free_buffer(int64_t buffer_handle, void* arg) {
  ++((Calls*)arg)->free_buffer;
  free(address(buffer_handle));
}

static TB_Status new_delegate(Calls* calls, TB_Delegate* out) {
  const TB_DelegateSpec spec = {sizeof spec, "device",    allocate_buffer, copy_from,
                                copy_to,     free_buffer, destroy,         calls};
  return TB_NewDelegate(&spec, TB_MEMORY_KEEP_MODULE, out);
}

static TB_Status double_with(TB_Delegate delegate, TB_Tensor tensor) {
  TB_DelegateSpec spec = {.struct_size = sizeof spec};
  if (TB_GetDelegateSpec(delegate, &spec) != 0 || spec.copy_from != copy_from) {
    return TB_NewStatus(TB_CODE_FAILED_PRECONDITION, "not on my device");
  }
  int64_t buffer = TB_NO_BUFFER_HANDLE;
  size_t offset = 0;
  const TB_Status status =
      TB_TensorWaitForDeviceReady(tensor, delegate, TB_ACCESS_WRITE, -1, &buffer, &offset);
  if (status) return status;
  float* values = (float*)(address(buffer) + offset);
  for (int64_t i = 0; i < TB_TensorElementCount(tensor); ++i) values[i] *= 2;
  return 0;
}

static TB_Status double_on_device(TB_Tensor tensor) {
  TB_Delegate delegate = 0;
  TB_Status status = TB_TensorDelegate(tensor, &delegate);
  if (!status) status = double_with(delegate, tensor);
  TB_Release(delegate);
  return status;
}

const Plugin plugin = {new_allocator, new_delegate, double_on_device};
