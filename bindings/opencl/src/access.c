#include "access.h"

#include "status.h"

static TB_Status get_flags(cl_mem buffer, cl_mem_flags* flags) {
  return status_of_call("clGetMemObjectInfo",
                        clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof *flags, flags, NULL));
}

TB_Status check_kernel_access(cl_mem buffer, int32_t access) {
  cl_mem_flags flags;
  const TB_Status status = get_flags(buffer, &flags);
  if (status) return status;
  if (flags & CL_MEM_READ_ONLY && (access == TB_ACCESS_WRITE || access == TB_ACCESS_OVERWRITE)) {
    return forbid("CL_MEM_READ_ONLY", "a kernel cannot write to it");
  }
  if (flags & CL_MEM_WRITE_ONLY && access == TB_ACCESS_READ) {
    return forbid("CL_MEM_WRITE_ONLY", "a kernel cannot read it");
  }
  return 0;
}

TB_Status check_host_access(cl_mem buffer, int32_t access) {
  cl_mem_flags flags;
  const TB_Status status = get_flags(buffer, &flags);
  if (status) return status;
  if (flags & CL_MEM_HOST_NO_ACCESS) {
    return forbid("CL_MEM_HOST_NO_ACCESS", "the host can neither read it nor write to it");
  }
  if (flags & CL_MEM_HOST_READ_ONLY && access != TB_ACCESS_READ) {
    return forbid("CL_MEM_HOST_READ_ONLY", "the host cannot write to it");
  }
  if (flags & CL_MEM_HOST_WRITE_ONLY && access == TB_ACCESS_READ) {
    return forbid("CL_MEM_HOST_WRITE_ONLY", "the host cannot read it");
  }
  return 0;
}

bool is_constant(cl_mem_flags flags) {
  return flags & CL_MEM_READ_ONLY && flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
}
