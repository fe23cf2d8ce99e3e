// All that the demo's host and its plugin agree on.
#ifndef DEMO_PLUGIN_H_
#define DEMO_PLUGIN_H_

#include <tensorbuf/tensorbuf.h>

// Gives a bfloat16 copy of a floating-point tensor, or a new handle to any other as it is.
TB_Status plugin_convert(TB_Tensor tensor, TB_Tensor* out);

#endif
