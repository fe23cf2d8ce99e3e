#include "tensorbuf/interrupt.h"

#include "capi/internal/call.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_SetInterruptCheck(const TB_InterruptCheck* check,
                                         TB_InterruptCheck* previous) {
  return guard([&](const Call& call) {
    const TB_InterruptCheck given = check ? read_struct(check, "check") : TB_InterruptCheck{};
    InterruptCheck& installed = call.thread.interrupt();
    if (previous) write_struct(previous, "previous", {0, installed.callback, installed.arg});
    installed = {given.callback, given.arg};
  });
}
