// A thread waits for each pending event. clSetEventCallback would be cheaper, but PoCL never calls
// back for an event that fails, and a fence's callbacks may block, which the driver's must not.
#include "events.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "status.h"

typedef struct Watch {
  cl_event event;
  TB_Signal signal;
} Watch;

static TB_Status get_state(cl_event event, cl_int* state) {
  return status_of_call("clGetEventInfo", clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                         sizeof *state, state, NULL));
}

TB_Status wait_for_event(cl_event event) {
  const cl_int error = clWaitForEvents(1, &event);
  cl_int state = CL_COMPLETE;
  if (get_state(event, &state) || state >= CL_COMPLETE) {
    return status_of_call("clWaitForEvents", error);
  }
  char message[TB_MESSAGE_CAPACITY];
  snprintf(message, sizeof message, "an OpenCL event ended with error %d", state);
  return TB_NewStatus(TB_CODE_INTERNAL, message);
}

static void* run_watch(void* arg) {
  const Watch watch = *(Watch*)arg;
  free(arg);
  const TB_Status result = wait_for_event(watch.event);
  clReleaseEvent(watch.event);
  TB_SignalFence(watch.signal, result);
  TB_Release(watch.signal);
  return NULL;
}

// The thread owns the watch, and takes none of the signals that are sent to the process.
static int start_thread(Watch* watch) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  const int error = pthread_create(&thread, NULL, run_watch, watch);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error ? error : pthread_detach(thread);
}

static TB_Status start_watch(cl_event event, TB_Signal signal) {
  TB_Signal retained;
  const TB_Status status = TB_Retain(signal, &retained);
  if (status) return status;
  clRetainEvent(event);
  Watch* watch = malloc(sizeof *watch);
  if (watch) {
    *watch = (Watch){event, retained};
    if (start_thread(watch) == 0) return 0;
  }
  free(watch);
  clReleaseEvent(event);
  TB_Release(retained);
  return TB_NewStatus(TB_CODE_RESOURCE_EXHAUSTED, "cannot start a thread to wait for the event");
}

TB_Status TBCL_SignalOnEvent(cl_event event, TB_Signal signal) {
  if (!event) return refuse(__func__, "event is NULL");
  if (TB_HandleKind(signal) != TB_KIND_SIGNAL) return refuse(__func__, "signal is not a signal");
  cl_int state;
  const TB_Status status = get_state(event, &state);
  if (status) return status;
  if (state <= CL_COMPLETE) return TB_SignalFence(signal, wait_for_event(event));
  return start_watch(event, signal);  // whose wait flushes the queue
}

TB_Status TBCL_FenceFromEvent(cl_event event, TB_Fence* out) {
  if (!out) return refuse(__func__, "out is NULL");
  *out = 0;
  if (!event) return refuse(__func__, "event is NULL");
  TB_Signal signal;
  TB_Fence fence;
  TB_Status status = TB_NewFence(&signal, &fence);
  if (status) return status;
  status = TBCL_SignalOnEvent(event, signal);
  TB_Release(signal);
  if (status) {
    TB_Release(fence);
    return status;
  }
  *out = fence;
  return 0;
}
