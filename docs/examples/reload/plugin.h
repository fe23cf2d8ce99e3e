// All that the reloading host and its plugin agree on.
#ifndef RELOAD_PLUGIN_H_
#define RELOAD_PLUGIN_H_

#include <tensorbuf/tensorbuf.h>

// Marks the digits of the version in the plugin's file. The host rewrites them to get a new
// version, which stands in for running the compiler a thousand times.
#define VERSION_TAG "plugin version "

// The three ways in which a plugin's callbacks come to own a tensor's memory.
enum { BY_STORAGE, BY_BUFFER, BY_ALLOCATOR, WAYS };

// The plugin's callbacks add their version here, so the host sees which code ran, and how often.
typedef struct Receipts {
  int32_t freed[WAYS];
  int32_t allocator_destroyed;
} Receipts;

// Gives an int32 scalar made in each way, whose value is the plugin's version. `receipts` must
// outlive them. After a failure, the caller still releases what `tensors` holds.
TB_Status plugin_make(Receipts* receipts, TB_Tensor tensors[WAYS]);

#endif
