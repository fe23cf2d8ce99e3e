#include "status.h"

#include <stdio.h>

static int32_t code_for(cl_int error) {
  switch (error) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:  // over the device's largest allocation
      return TB_CODE_RESOURCE_EXHAUSTED;
    case CL_DEVICE_NOT_AVAILABLE:
      return TB_CODE_UNAVAILABLE;
    case CL_INVALID_COMMAND_QUEUE:
    case CL_INVALID_MEM_OBJECT:
    case CL_INVALID_EVENT:
      return TB_CODE_INVALID_ARGUMENT;
    default:
      return TB_CODE_INTERNAL;
  }
}

TB_Status status_of_call(const char* call, cl_int error) {
  if (error == CL_SUCCESS) return 0;
  char message[TB_MESSAGE_CAPACITY];
  snprintf(message, sizeof message, "%s failed with OpenCL error %d", call, error);
  return TB_NewStatus(code_for(error), message);
}

TB_Status refuse(const char* function, const char* reason) {
  char message[TB_MESSAGE_CAPACITY];
  snprintf(message, sizeof message, "%s: %s", function, reason);
  return TB_NewStatus(TB_CODE_INVALID_ARGUMENT, message);
}

TB_Status forbid(const char* flag, const char* action) {
  char message[TB_MESSAGE_CAPACITY];
  snprintf(message, sizeof message, "the buffer was made with %s, so %s", flag, action);
  return TB_NewStatus(TB_CODE_FAILED_PRECONDITION, message);
}
