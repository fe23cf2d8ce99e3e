// What plugin.c gives host.c.
#ifndef PLUGIN_H_
#define PLUGIN_H_

#include <tensorbuf/tensorbuf.h>

typedef struct Calls {
  int deallocate, copy_from, copy_to, free_buffer, destroy;
} Calls;

typedef struct Plugin {
  TB_Status (*new_allocator)(Calls* calls, TB_Allocator* out);
  // Its buffer handles are addresses.
  TB_Status (*new_delegate)(Calls* calls, TB_Delegate* out);
  // Doubles a contiguous float32 tensor in its delegate's buffer.
  TB_Status (*double_on_device)(TB_Tensor tensor);
} Plugin;

#endif
