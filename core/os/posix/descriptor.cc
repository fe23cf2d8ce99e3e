#include "core/os/descriptor.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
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
  if (!is_open()) return;
  // close() is a cancellation point, and cancelling a thread inside a destructor aborts. The raw
  // system call is none, but TSan would not see it, and would take a reused number for a race.
  int state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  close(number_);
  pthread_setcancelstate(state, &state);
}

int last_error() noexcept { return errno; }

void fail_last_error(std::string_view action, std::string_view path) {
  fail_system_error(errno, action, path);
}

void fail_system_error(int error, std::string_view action, std::string_view path) {
  fail(code_for(error), "cannot ", action, path.empty() ? "" : concat(" ", quote(path)), ": ",
       std::generic_category().message(error));
}

}  // namespace tb::os
