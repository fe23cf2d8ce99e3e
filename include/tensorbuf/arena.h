// TB_Arena: one block of memory, shared by tensors that are not in use at the same time.
#ifndef TENSORBUF_ARENA_H_
#define TENSORBUF_ARENA_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"
#include "tensorbuf/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /// The bytes are never overlaid, and the uses are ignored.
  TB_ARENA_PERSISTENT = 0x10000000
};

/// The bytes that one tensor needs, and when. It goes in arrays, so it never grows.
typedef struct TB_ArenaRequest {
  /// In bytes.
  size_t size;
  /// A power of two, or 0 for 64.
  size_t alignment;
  /// The first and the last step that use the bytes, both included, counted in any way.
  int64_t first_use;
  int64_t last_use;
  /// TB_ARENA_PERSISTENT or 0.
  uint32_t flags;
  /// Always 0.
  uint32_t reserved;
} TB_ArenaRequest;

/// Gives each request an offset, so that no two whose uses meet share a byte, and sets `*size` to
/// the bytes that they span. It allocates no block. The same requests always get the same offsets.
/// - Ownership: nothing moves.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_PlanArena(const TB_ArenaRequest* requests, size_t count, size_t* offsets,
                       size_t* size);

/// Plans as TB_PlanArena does, and allocates the block, which lives until the arena and all its
/// tensors are released. `allocator` is 0 for the default one. Flags: TB_MEMORY_ZEROED.
/// - Ownership: gives `*out`.
/// - Errors: what the allocator's callback returned.
/// - Blocks: no. Copies: no.
TB_Status TB_NewArena(const TB_ArenaRequest* requests, size_t count, TB_Allocator allocator,
                      uint32_t flags, TB_Arena* out);

/// The block's size in bytes.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int64_t TB_ArenaSize(TB_Arena arena);

/// Where the bytes of request `index` start in the block.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle or index.
/// - Blocks: no. Copies: no.
int64_t TB_ArenaOffset(TB_Arena arena, int64_t index);

/// Like TB_NewTensorFromSpec, over the bytes of request `index`. Those are a root storage of their
/// own, with its own fences and version.
/// - Ownership: gives `*out`.
/// - Errors: any that TB_NewTensorFromSpec gives; TB_CODE_OUT_OF_RANGE for the index;
///   TB_CODE_FAILED_PRECONDITION for a variable whose request is not persistent.
/// - Blocks: no. Copies: no.
TB_Status TB_NewArenaTensor(TB_Arena arena, int64_t index, const TB_TensorSpec* spec,
                            TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
