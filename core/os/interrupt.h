// Letting the user's TB_InterruptCheck end a long call.
#pragma once

#include "core/os/event.h"

namespace tb::os {

// Runs the thread's check if it is due, and throws the error that it gives. No lock may be held.
void check_interrupt();

// `deadline`, or the moment when the thread's check is due if that is sooner.
Deadline until_interrupt_check(Deadline deadline);

}  // namespace tb::os
