// OpenCL's errors as statuses.
#ifndef TBCL_STATUS_H_
#define TBCL_STATUS_H_

#include "tensorbuf/opencl.h"

// 0 for CL_SUCCESS; otherwise a status that says which `call` failed.
TB_Status status_of_call(const char* call, cl_int error);

// TB_CODE_INVALID_ARGUMENT, as "`function`: `reason`".
TB_Status refuse(const char* function, const char* reason);

// TB_CODE_FAILED_PRECONDITION, for an `action` that the buffer's `flag` rules out.
TB_Status forbid(const char* flag, const char* action);

#endif
