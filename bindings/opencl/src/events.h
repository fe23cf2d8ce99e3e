// Waiting for OpenCL's events.
#ifndef TBCL_EVENTS_H_
#define TBCL_EVENTS_H_

#include "tensorbuf/opencl.h"

// Blocks until the event has ended, and tells how.
TB_Status wait_for_event(cl_event event);

#endif
