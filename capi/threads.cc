#include "capi/internal/call.h"
#include "core/os/workers.h"
#include "tensorbuf/copy.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_SetMaxThreads(int32_t count) {
  return guard([&](const Call& /*call*/) {
    if (count < 0) fail_argument("count is ", count, ", but must not be negative");
    os::set_max_threads(count);
  });
}

TB_EXPORT int32_t TB_MaxThreads() {
  int32_t count = -1;
  guard([&](const Call& /*call*/) { count = os::max_threads(); });
  return count;
}
