// The delegate's callbacks, whose `arg` is the queue, and the functions that need to know them.
#include "access.h"
#include "events.h"
#include "status.h"
#include "tensorbuf/opencl.h"

static cl_mem buffer_of(int64_t buffer_handle) { return (cl_mem)(intptr_t)buffer_handle; }

static TB_Status get_context(cl_command_queue queue, cl_context* context) {
  return status_of_call(
      "clGetCommandQueueInfo",
      clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), context, NULL));
}

static TB_Status allocate(size_t size, void* queue, int64_t* buffer_handle) {
  *buffer_handle = 0;
  if (size == 0) return 0;  // OpenCL has no empty buffers, but a kernel takes NULL
  cl_context context;
  const TB_Status status = get_context(queue, &context);
  if (status) return status;
  cl_int error;
  *buffer_handle = (intptr_t)clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &error);
  return status_of_call("clCreateBuffer", error);
}

// Makes the next command wait for all earlier ones, which an in-order queue does anyway.
static TB_Status follow_earlier_commands(cl_command_queue queue) {
  cl_command_queue_properties properties;
  const cl_int error =
      clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
  if (error) return status_of_call("clGetCommandQueueInfo", error);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0) return 0;
  return status_of_call("clEnqueueBarrierWithWaitList",
                        clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
}

// The device may be using the host's bytes by now, so if no fence can be had we must wait here.
static TB_Status finish_later(TB_DelegateCopy* copy, cl_event event) {
  const TB_Status status = TBCL_FenceFromEvent(event, &copy->pending) ? wait_for_event(event) : 0;
  clReleaseEvent(event);
  return status;
}

static TB_Status copy_from(TB_DelegateCopy* copy, void* queue) {
  TB_Status status = check_host_access(buffer_of(copy->buffer_handle), TB_ACCESS_READ);
  if (!status) status = follow_earlier_commands(queue);
  if (status) return status;
  cl_event event;
  const cl_int error = clEnqueueReadBuffer(queue, buffer_of(copy->buffer_handle), CL_FALSE, 0,
                                           copy->size, copy->host, 0, NULL, &event);
  return error ? status_of_call("clEnqueueReadBuffer", error) : finish_later(copy, event);
}

static TB_Status copy_to(TB_DelegateCopy* copy, void* queue) {
  TB_Status status = check_host_access(buffer_of(copy->buffer_handle), TB_ACCESS_OVERWRITE);
  if (!status) status = follow_earlier_commands(queue);
  if (status) return status;
  cl_event event;
  const cl_int error = clEnqueueWriteBuffer(queue, buffer_of(copy->buffer_handle), CL_FALSE, 0,
                                            copy->size, copy->host, 0, NULL, &event);
  return error ? status_of_call("clEnqueueWriteBuffer", error) : finish_later(copy, event);
}

// OpenCL keeps the buffer until the commands that use it have ended.
static void free_buffer(int64_t buffer_handle, void* queue) {
  (void)queue;
  if (buffer_handle != 0) clReleaseMemObject(buffer_of(buffer_handle));
}

static void destroy(void* queue) { clReleaseCommandQueue(queue); }

static TB_Status find_default_device(cl_device_id* device) {
  enum { kMaxPlatforms = 64 };
  cl_platform_id platforms[kMaxPlatforms];
  cl_uint count = 0;
  clGetPlatformIDs(kMaxPlatforms, platforms, &count);
  for (cl_uint i = 0; i < count && i < kMaxPlatforms; ++i) {
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_DEFAULT, 1, device, NULL) == CL_SUCCESS) {
      return 0;
    }
  }
  return TB_NewStatus(TB_CODE_UNAVAILABLE, "no OpenCL device was found; is a driver installed?");
}

static TB_Status new_default_queue(cl_command_queue* queue) {
  cl_device_id device;
  const TB_Status status = find_default_device(&device);
  if (status) return status;
  cl_int error;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  if (error) return status_of_call("clCreateContext", error);
  *queue = clCreateCommandQueue(context, device, 0, &error);
  clReleaseContext(context);  // the queue keeps it
  return status_of_call("clCreateCommandQueue", error);
}

// Another plugin's buffer handles are not cl_mem, so its delegates must be told from ours.
static cl_command_queue queue_of(TB_Delegate delegate) {
  TB_DelegateSpec spec = {.struct_size = sizeof spec};
  return TB_GetDelegateSpec(delegate, &spec) == 0 && spec.copy_from == copy_from ? spec.arg : NULL;
}

static TB_Status get_queue(const char* function, TB_Delegate delegate, cl_command_queue* queue) {
  *queue = queue_of(delegate);
  return *queue ? 0 : refuse(function, "delegate is not a live delegate from TBCL_NewDelegate");
}

TB_Status TBCL_NewDelegate(cl_command_queue queue, TB_Delegate* out) {
  if (!out) return refuse(__func__, "out is NULL");
  *out = 0;
  TB_Status status = queue ? status_of_call("clRetainCommandQueue", clRetainCommandQueue(queue))
                           : new_default_queue(&queue);
  if (status) return status;
  const TB_DelegateSpec spec = {.struct_size = sizeof spec,
                                .name = "opencl",
                                .allocate = allocate,
                                .copy_from = copy_from,
                                .copy_to = copy_to,
                                .free_buffer = free_buffer,
                                .destroy = destroy,
                                .arg = queue};
  // Keeping our callbacks would not cover our threads, so the library is linked never to unload.
  status = TB_NewDelegate(&spec, 0, out);
  if (status) destroy(queue);  // a call that fails takes nothing
  return status;
}

TB_Status TBCL_DelegateQueue(TB_Delegate delegate, cl_command_queue* queue) {
  if (!queue) return refuse(__func__, "queue is NULL");
  return get_queue(__func__, delegate, queue);
}

static TB_Status get_buffer_info(cl_mem buffer, cl_mem_info name, size_t size, void* value) {
  return status_of_call("clGetMemObjectInfo", clGetMemObjectInfo(buffer, name, size, value, NULL));
}

TB_Status TBCL_NewStorage(TB_Delegate delegate, cl_mem buffer, TB_Allocator allocator,
                          uint32_t flags, TB_Storage* out) {
  if (!out) return refuse(__func__, "out is NULL");
  *out = 0;
  if (!buffer) return refuse(__func__, "buffer is NULL");
  cl_command_queue queue = NULL;
  cl_context ours = NULL, theirs = NULL;
  cl_mem_object_type type = 0;
  size_t size = 0;
  cl_mem_flags allowed = 0;
  TB_Status status = get_queue(__func__, delegate, &queue);
  if (!status) status = get_context(queue, &ours);
  if (!status) status = get_buffer_info(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &theirs);
  if (!status) status = get_buffer_info(buffer, CL_MEM_TYPE, sizeof type, &type);
  if (!status) status = get_buffer_info(buffer, CL_MEM_SIZE, sizeof size, &size);
  if (!status) status = get_buffer_info(buffer, CL_MEM_FLAGS, sizeof allowed, &allowed);
  if (status) return status;
  if (theirs != ours) return refuse(__func__, "buffer is of another context than the delegate");
  if (type != CL_MEM_OBJECT_BUFFER) return refuse(__func__, "buffer is an image or a pipe");

  if (is_constant(allowed)) flags |= TB_MEMORY_READ_ONLY;
  clRetainMemObject(buffer);
  status = TB_NewDelegateStorage(delegate, (intptr_t)buffer, size, allocator, flags, out);
  if (status) clReleaseMemObject(buffer);
  return status;
}

// Comes before the wait, which would count the write. A tensor that is not ours is left for that
// wait to refuse.
static TB_Status check_tensor_access(TB_Tensor tensor, int32_t access) {
  if (TB_HandleKind(tensor) != TB_KIND_TENSOR) return 0;
  TB_Tensor held;  // keeps the buffer, whoever releases `tensor` meanwhile
  TB_Status status = TB_Retain(tensor, &held);
  if (status) return status;
  TB_Delegate bound;
  status = TB_TensorDelegate(held, &bound);
  if (bound != 0 && queue_of(bound) && TB_TensorBufferHandle(held) != 0) {
    status = check_kernel_access(buffer_of(TB_TensorBufferHandle(held)), access);
  }
  TB_Release(bound);
  TB_Release(held);
  return status;
}

TB_Status TBCL_TensorBuffer(TB_Tensor tensor, TB_Delegate delegate, int32_t access,
                            int64_t timeout_ns, cl_mem* buffer, size_t* offset) {
  if (buffer) *buffer = NULL;
  if (offset) *offset = 0;
  if (!buffer) return refuse(__func__, "buffer is NULL");
  // A caller who ignored it would run the kernel on the wrong part of a view's buffer.
  if (!offset) return refuse(__func__, "offset is NULL");
  cl_command_queue queue;
  TB_Status status = get_queue(__func__, delegate, &queue);
  if (!status) status = check_tensor_access(tensor, access);
  if (status) return status;
  int64_t buffer_handle;
  status =
      TB_TensorWaitForDeviceReady(tensor, delegate, access, timeout_ns, &buffer_handle, offset);
  if (!status) *buffer = buffer_of(buffer_handle);
  return status;
}
