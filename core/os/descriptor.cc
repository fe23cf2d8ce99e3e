#include "core/os/descriptor.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <system_error>

#include "core/base/error.h"

namespace tb::os {
namespace {

int32_t code_for(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return TB_CODE_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS:
      return TB_CODE_PERMISSION_DENIED;
    case ENOMEM:
    case EMFILE:
    case ENFILE:
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return TB_CODE_RESOURCE_EXHAUSTED;
    case ENAMETOOLONG:
    case ELOOP:
    case EISDIR:
      return TB_CODE_INVALID_ARGUMENT;
    default:
      return TB_CODE_UNAVAILABLE;
  }
}

}  // namespace

Descriptor::~Descriptor() {
  // close() is a cancellation point, and cancelling a thread inside a destructor aborts.
  if (is_open()) syscall(SYS_close, number_);
}

void fail_errno(std::string_view action, std::string_view path) {
  const int error = errno;
  fail(code_for(error), "cannot ", action, path.empty() ? "" : concat(" ", quote(path)), ": ",
       std::generic_category().message(error));
}

}  // namespace tb::os
