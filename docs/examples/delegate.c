// A delegate whose "device" is an array, and a "kernel" that doubles a tensor there behind a fence.
#include <stdio.h>
#include <string.h>
#include <tensorbuf/tensorbuf.h>

#include "check.h"

static float device[4];
static int copies;

static TB_Status copy_from(TB_DelegateCopy* copy, void* arg) {
  memcpy(copy->host, arg, copy->size);
  ++copies;
  return 0;
}

static TB_Status copy_to(TB_DelegateCopy* copy, void* arg) {
  memcpy(arg, copy->host, copy->size);
  ++copies;
  return 0;
}

int main(void) {
  const TB_DelegateSpec spec = {.struct_size = sizeof spec,
                                .name = "array",
                                .copy_from = copy_from,
                                .copy_to = copy_to,
                                .arg = device};
  float values[] = {1, 2, 3, 4};
  const int64_t dims[] = {4};
  TB_Delegate delegate;
  TB_Tensor tensor;
  check(TB_NewDelegate(&spec, 0, &delegate));
  check(TB_NewTensor(TB_FLOAT32, dims, 1, values, sizeof values, NULL, NULL, &tensor));
  check(TB_BindDelegate(tensor, delegate, /*buffer_handle=*/0));

  TB_Signal signal;
  TB_Fence fence;
  TB_Tensor own;
  check(TB_NewFence(&signal, &fence));
  check(TB_TensorAttachFence(tensor, fence, TB_ACCESS_WRITE, &own));
  check(TB_TensorWaitForDeviceReady(own, delegate, TB_ACCESS_WRITE, -1, NULL, NULL));  // copy_to
  for (int i = 0; i < 4; ++i) device[i] *= 2;
  check(TB_SignalFence(signal, 0));

  const void* data = TB_TensorData(tensor);
  const int was_stale = data == NULL;
  check(TB_TensorWaitForReadReady(tensor, -1, &data));  // copy_from
  const float last = ((const float*)data)[3];
  printf("%g, after %d copies\n", last, copies);

  const TB_Handle handles[] = {delegate, tensor, signal, fence, own};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; ++i) check(TB_Release(handles[i]));
  return was_stale && last == 8 && copies == 2 ? 0 : 1;
}
