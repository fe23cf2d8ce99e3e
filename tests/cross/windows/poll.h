// For one descriptor.
#include <windows.h>

enum { POLLIN = 1 };

struct pollfd {
  int fd;
  short events;
};

static inline int poll(const struct pollfd* request, int count, int timeout_ms) {
  return count == 1 && WaitForSingleObject(LongToHandle(request->fd), timeout_ms) == WAIT_OBJECT_0;
}
