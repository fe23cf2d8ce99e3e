// Passes buffers and tensors to TensorFlow and back, with no copy.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <tensorbuf/tensorbuf.h>
#include <tensorflow/c/c_api.h>

static void check(TB_Status status) {
  if (status == 0) return;
  char message[TB_MESSAGE_CAPACITY];
  fprintf(stderr, "%s\n", TB_Message(status, message, sizeof message));
  exit(1);
}

// The tensor must be contiguous. The caller keeps its handle, and deletes the result.
static TF_Tensor* to_tensorflow(TB_Tensor tensor) {
  TB_TensorSpec spec = {.struct_size = sizeof spec};
  check(TB_GetTensorSpec(tensor, &spec));
  const void* data = NULL;
  check(TB_TensorWaitForReadReady(tensor, -1, &data));
  TB_Tensor theirs = 0;
  check(TB_Retain(tensor, &theirs));
  return TF_NewTensor((TF_DataType)spec.dtype, spec.dims, spec.rank, (void*)data, spec.byte_size,
                      TB_ReleaseDeallocator, (void*)(uintptr_t)theirs);
}

static void delete_tf_tensor(void* data, size_t length, void* theirs) {
  (void)data, (void)length;
  TF_DeleteTensor(theirs);
}

// Takes over `theirs`. The caller releases the result.
static TB_Tensor from_tensorflow(TF_Tensor* theirs) {
  int64_t dims[TB_MAX_RANK];
  int rank = TF_NumDims(theirs);
  for (int axis = 0; axis < rank && axis < TB_MAX_RANK; axis++) dims[axis] = TF_Dim(theirs, axis);
  TB_Tensor tensor = 0;
  check(TB_NewTensor(TF_TensorType(theirs), dims, rank, TF_TensorData(theirs),
                     TF_TensorByteSize(theirs), delete_tf_tensor, theirs, &tensor));
  return tensor;
}

int main(void) {
  // The bytes move to the storage; the struct stays TensorFlow's.
  TF_Buffer* buffer = TF_GetAllOpList();
  TB_Storage ops = 0;
  check(TB_StorageFromBuffer((TB_Buffer*)buffer, TB_MEMORY_READ_ONLY, &ops));
  TF_DeleteBuffer(buffer);
  printf("TensorFlow's op list: %lld bytes\n", (long long)TB_StorageSize(ops));
  check(TB_Release(ops));

  TB_Tensor tensor = 0;
  check(TB_AllocateTensor(TB_BFLOAT16, (int64_t[]){2, 3}, 2, &tensor));
  TB_Tensor back = from_tensorflow(to_tensorflow(tensor));
  int shared = TB_TensorData(back) == TB_TensorData(tensor);
  printf("there and back at one address: %s\n", shared ? "yes" : "no");
  check(TB_Release(tensor));
  check(TB_Release(back));
  return shared && TB_LiveHandleCount() == 0 ? 0 : 1;
}
