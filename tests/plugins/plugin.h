// What the plugins give their hosts.
#ifndef TENSORBUF_TESTS_PLUGINS_PLUGIN_H_
#define TENSORBUF_TESTS_PLUGINS_PLUGIN_H_

#include "tensorbuf/tensorbuf.h"

#ifdef __cplusplus
extern "C" {
#endif

// A float32 tensor of 0, 1, 2 and so on, in a vector of the plugin's own language. Freeing that
// adds 1 to `*freed`. `flags` is as for TB_NewStorage.
TB_Status plugin_count(int64_t count, uint32_t flags, int32_t* freed, TB_Tensor* out);

// Retains a tensor. It throws, or panics, if that is not float32, and catches that as a status.
TB_Status plugin_keep(TB_Tensor tensor);

// Negates the kept tensor in place, gives a copy in the library's memory, and lets go of it.
TB_Status plugin_negate(TB_Tensor* copy);

// The rest are only in C++.

enum { SEVENS, THROWS_ERROR, THROWS_STANDARD, THROWS_BAD_ALLOC, THROWS_INT };

// A buffer handle is one of the above, and says what a copy does.
TB_Status plugin_new_delegate(TB_Delegate* out);

// Sets `*code` when the fence is done.
TB_Status plugin_watch(TB_Fence fence, int32_t* code);

enum { BY_TENSOR, BY_STORAGE, BY_BUFFER, BY_ALLOCATOR, WAY_COUNT };

// A float32 scalar, whose memory the wrapper takes in one of those ways, with no flags. Freeing it
// adds 1 to `*freed`.
TB_Status plugin_lend(int32_t way, int32_t* freed, TB_Tensor* out);

// Keeps such a tensor in a static variable that is made by this call.
TB_Status plugin_keep_own(int32_t* freed);

#ifdef __cplusplus
}
#endif

#endif
