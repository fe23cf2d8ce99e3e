// What a buffer's cl_mem_flags allow. A driver need not check a kernel against them.
#ifndef TBCL_ACCESS_H_
#define TBCL_ACCESS_H_

#include <stdbool.h>

#include "tensorbuf/opencl.h"

// Each gives 0, or a status that names the flag in the way. `access` is a TB_ACCESS_*.
TB_Status check_kernel_access(cl_mem buffer, int32_t access);
TB_Status check_host_access(cl_mem buffer, int32_t access);

// Whether neither a kernel nor the host may write to a buffer with these flags.
bool is_constant(cl_mem_flags flags);

#endif
