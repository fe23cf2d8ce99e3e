// TB_Allocator: memory from the caller's callbacks, or from a pool.
#ifndef TENSORBUF_ALLOCATOR_H_
#define TENSORBUF_ALLOCATOR_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The callbacks may run on any thread, several at once, and may call the library. They must not
/// throw or leave by `longjmp`.
typedef struct TB_AllocatorSpec {
  /// `sizeof(TB_AllocatorSpec)`. Fields past this size count as zero.
  size_t struct_size;
  /// Shown in descriptions and errors. Required; copied.
  const char* name;
  /// Sets `*data` to at least `size` bytes at a multiple of `alignment`, and returns 0; or returns
  /// TB_NewStatus(...) or a bare code, which the allocating call reports. `size` is never 0. It may
  /// set `*allocated_bytes` to what it really set aside. Required.
  TB_Status (*allocate)(size_t size, size_t alignment, void* arg, void** data,
                        size_t* allocated_bytes);
  /// Gets each allocation back once, with the size and alignment that were asked for. May be NULL.
  void (*deallocate)(void* data, size_t size, size_t alignment, void* arg);
  /// Runs once, when the allocator's handles and all its allocations are gone. May be NULL.
  void (*destroy)(void* arg);
  /// Passed to each callback.
  void* arg;
} TB_AllocatorSpec;

/// Makes an allocator. Its storages keep it alive. `flags` is 0 or TB_MEMORY_KEEP_MODULE.
/// - Ownership: gives `*out`. After success it takes `spec->arg`, for `destroy`.
/// - Errors: that of TB_MEMORY_KEEP_MODULE.
/// - Blocks: no. Copies: no.
TB_Status TB_NewAllocator(const TB_AllocatorSpec* spec, uint32_t flags, TB_Allocator* out);

/// Makes an allocator that keeps released blocks for reuse, which spares large ones their page
/// faults. It keeps at most `max_idle_bytes`, and frees them when it goes.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_NewPoolAllocator(size_t max_idle_bytes, TB_Allocator* out);

#ifdef __cplusplus
}
#endif

#endif
