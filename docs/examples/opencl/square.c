// Squares one row of a tensor with an OpenCL kernel, and reads the result on the host.
#include <stdio.h>
#include <stdlib.h>
#include <tensorbuf/opencl.h>

static void check(TB_Status status) {
  if (status == 0) return;
  char message[TB_MESSAGE_CAPACITY];
  fprintf(stderr, "%s\n", TB_Message(status, message, sizeof message));
  exit(1);
}

static void check_opencl(cl_int error) {
  if (error == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d\n", error);
  exit(1);
}

static cl_kernel build_kernel(cl_command_queue queue) {
  const char* source =
      "kernel void square(global float* values, ulong first) {"
      "  values[first + get_global_id(0)] *= values[first + get_global_id(0)];"
      "}";
  cl_context context;
  check_opencl(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  check_opencl(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "square", NULL);
  clReleaseProgram(program);
  return kernel;
}

// Returns once the kernel is enqueued. Any thread that then wants the tensor waits for it.
static void square(TB_Tensor tensor, TB_Delegate delegate) {
  cl_command_queue queue;
  check(TBCL_DelegateQueue(delegate, &queue));
  cl_kernel kernel = build_kernel(queue);

  TB_Signal signal;
  TB_Fence fence;
  TB_Tensor mine;
  check(TB_NewFence(&signal, &fence));
  check(TB_TensorAttachFence(tensor, fence, TB_ACCESS_WRITE, &mine));

  cl_mem buffer;
  size_t offset;
  check(TBCL_TensorBuffer(mine, delegate, TB_ACCESS_WRITE, -1, &buffer, &offset));
  const cl_ulong first = offset / sizeof(float);
  const size_t count = TB_TensorElementCount(mine);
  cl_event event;
  check_opencl(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
  check_opencl(clSetKernelArg(kernel, 1, sizeof first, &first));
  check_opencl(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, &event));
  check(TBCL_SignalOnEvent(event, signal));

  clReleaseEvent(event);
  clReleaseKernel(kernel);
  TB_Release(mine);
  TB_Release(fence);
  TB_Release(signal);
}

int main(void) {
  float values[] = {1, 2, 3, 4, 5, 6};
  const int64_t dims[] = {2, 3};
  TB_Delegate delegate;
  TB_Tensor matrix, row;
  check(TBCL_NewDelegate(NULL, &delegate));
  check(TB_NewTensor(TB_FLOAT32, dims, 2, values, sizeof values, NULL, NULL, &matrix));
  check(TB_BindDelegate(matrix, delegate, TB_NO_BUFFER_HANDLE));
  check(TB_Index(matrix, 0, 1, &row));

  square(row, delegate);
  if (TB_TensorData(matrix) != NULL) return 1;  // the host's bytes are old, so they are not shown

  float result[6];
  check(TB_TensorRead(matrix, result, sizeof result));
  for (int i = 0; i < 6; ++i) printf("%g%c", result[i], i < 5 ? ' ' : '\n');  // 1 2 3 16 25 36

  TB_Release(row);
  TB_Release(matrix);
  TB_Release(delegate);
  return result[2] == 3 && result[3] == 16 && result[5] == 36 ? 0 : 1;
}
