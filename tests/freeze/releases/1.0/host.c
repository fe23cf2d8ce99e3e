// Fences and readiness, and the allocator and the delegate of plugin.c.
#include <dlfcn.h>

#include "check.h"
#include "plugin.h"

static void note_code(TB_Status result, void* arg) { *(int32_t*)arg = TB_GetCode(result); }

static void fences(void) {
  TB_Signal signal = 0;
  const TB_Fence fence = MAKE(TB_NewFence, &signal);
  int32_t code = -1;
  OK(TB_OnFenceDone(fence, note_code, &code, 0));
  FAILS(TB_WaitForFence(fence, 0), TB_CODE_DEADLINE_EXCEEDED);
  CHECK(TB_FenceIsDone(fence) == 0 && code == -1);
  OK(TB_Release(signal));
  FAILS(TB_WaitForFence(fence, -1), TB_CODE_ABORTED);
  CHECK(TB_FenceIsDone(fence) == 1 && code == TB_CODE_ABORTED);
  release_all();
}

static void readiness(void) {
  const TB_Tensor tensor = matrix();
  const int64_t version = TB_TensorVersion(tensor);
  OK(TB_TensorSetChanged(tensor, 0));
  CHECK(TB_TensorHasChanged(tensor) == 0);
  TB_Signal signal = 0;
  const TB_Fence fence = MAKE(TB_NewFence, &signal);
  const TB_Tensor workers = MAKE(TB_TensorAttachFence, tensor, fence, TB_ACCESS_WRITE);
  CHECK(TB_TensorData(tensor) == NULL);
  FAILS(TB_TensorWaitForAccess(tensor, TB_ACCESS_READ, 0), TB_CODE_DEADLINE_EXCEEDED);
  void* to = NULL;
  OK(TB_TensorWaitForWriteReady(workers, 0, &to));
  *(float*)to = 9;
  OK(TB_SignalFence(keep(signal), 0));
  const void* from = NULL;
  OK(TB_TensorWaitForReadReady(tensor, 0, &from));
  CHECK(*(const float*)from == 9 && TB_TensorHasChanged(tensor) == 1);
  CHECK(TB_TensorVersion(tensor) > version);
  release_all();
}

static void allocator(const Plugin* plugin) {
  Calls calls = {0};
  const TB_Allocator theirs = MAKE(plugin->new_allocator, &calls);
  const TB_TensorSpec spec = {sizeof spec,     .dtype = TB_FLOAT32, .rank = 1,
                              .dims = INTS(6), .allocator = theirs, .alignment = 128};
  const TB_Tensor tensor = MAKE(TB_NewTensorFromSpec, &spec, 0);
  TB_StorageInfo info = {.struct_size = sizeof info};
  OK(TB_GetStorageInfo(MAKE(TB_TensorStorage, tensor), &info));
  CHECK(equal(info.allocator_name, "plugin") && info.allocated_bytes == 128);
  FAILS(TB_AllocateStorage(2000, 0, theirs, 0, &made), TB_CODE_UNAVAILABLE);
  release_all();
  CHECK(calls.deallocate == 1 && calls.destroy == 1);
}

static void delegate(const Plugin* plugin, void* module) {
  Calls calls = {0};
  const TB_Delegate device = MAKE(plugin->new_delegate, &calls);
  const TB_Tensor tensor = matrix();
  FAILS(plugin->double_on_device(tensor), TB_CODE_FAILED_PRECONDITION);
  CHECK(TB_TensorBufferHandle(tensor) == TB_NO_BUFFER_HANDLE);
  OK(TB_BindDelegate(tensor, device, TB_NO_BUFFER_HANDLE));
  OK(plugin->double_on_device(MAKE(TB_Index, tensor, 0, 1)));

  CHECK(dlclose(module) == 0);
  CHECK(TB_TensorIsStale(tensor) == 1 && TB_TensorData(tensor) == NULL);
  HOLDS(tensor, 0, 1, 2, 6, 8, 10);
  CHECK(TB_TensorIsStale(tensor) == 0 && calls.copy_to == 1 && calls.copy_from == 1);
  *(float*)(intptr_t)TB_TensorBufferHandle(tensor) = 9;
  OK(TB_TensorSetStale(tensor));
  HOLDS(tensor, 9, 1, 2, 6, 8, 10);
  CHECK(TB_StorageSize(MAKE(TB_NewDelegateStorage, device, TB_NO_BUFFER_HANDLE, 16, 0, 0)) == 16);
  release_all();
  CHECK(calls.free_buffer == 2 && calls.destroy == 1);
}

int main(void) {
  fences();
  readiness();
  void* module = dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL);
  if (!module) check(0, dlerror(), __FILE__, __LINE__);
  const Plugin* plugin = dlsym(module, "plugin");
  CHECK(plugin != NULL);
  allocator(plugin);
  delegate(plugin, module);
  return 0;
}
