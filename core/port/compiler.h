// The attributes that depend on the compiler or on the format of binaries. Those that GCC and Clang
// give on every system, such as gnu::cold, are written where they are used.
#pragma once

#ifdef _WIN32
// capi/tensorbuf.def lists the exports, and a module's own variables need no table.
#define TB_EXPORT [[gnu::aligned(64)]]
#define TB_HIDDEN
#else
// Starting on a cache line, a short function is as fast wherever the linker puts it.
#define TB_EXPORT [[gnu::visibility("default"), gnu::aligned(64)]]
// For the declaration of a variable, so that hot code reaches it without the loader's table.
#define TB_HIDDEN [[gnu::visibility("hidden")]]
#endif

// For a function that runs before the module's other initializers, or after its other destructors.
#define TB_AT_LOAD [[gnu::constructor(101)]]
#define TB_AT_EXIT [[gnu::destructor(101)]]
