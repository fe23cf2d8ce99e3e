// Stands between the plugin and the OpenCL loader, so that tests see the plugin's real calls.
#include <CL/cl.h>
#include <dlfcn.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

// Is told of each step. It may refuse a copy with an error, or hold it back until an event of its
// own, which it puts in `gate`.
cl_int (*spy_hook)(const char* step, cl_event* gate);

static cl_int after_enqueue(cl_int error, cl_event gate, const cl_event* copy) {
  if (error || !gate) return error;
  // PoCL 3.1 goes on using an event whose gate has failed, even if its waiter has released it.
  clRetainEvent(*copy);
  return spy_hook("held", NULL);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* host, cl_uint count, const cl_event* after,
                           cl_event* event) {
  cl_event gate = NULL;
  cl_int error = spy_hook("download", &gate);
  if (error) return error;
  error = NEXT(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, host, gate ? 1 : count,
                                    gate ? &gate : after, event);
  return after_enqueue(error, gate, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void* host, cl_uint count, const cl_event* after,
                            cl_event* event) {
  cl_event gate = NULL;
  cl_int error = spy_hook("upload", &gate);
  if (error) return error;
  error = NEXT(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, size, host, gate ? 1 : count,
                                     gate ? &gate : after, event);
  return after_enqueue(error, gate, event);
}

cl_int clReleaseMemObject(cl_mem buffer) {
  const cl_int error = NEXT(clReleaseMemObject)(buffer);
  spy_hook("free", NULL);
  return error;
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
  const cl_int error = NEXT(clReleaseCommandQueue)(queue);
  spy_hook("destroy", NULL);
  return error;
}
