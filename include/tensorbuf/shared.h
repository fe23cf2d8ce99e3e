// Passing a storage to another process, with no copy. Sending the descriptor is up to the caller.
//
// Allocate with TB_MEMORY_SHARED. The memory has no name, cannot shrink, and goes when the last
// process lets go or dies. Each import is a root of its own: fences, versions, TB_SharesRoot,
// TB_IsOnlyReference and a copy's care for overlap do not see through a descriptor.
#ifndef TENSORBUF_SHARED_H_
#define TENSORBUF_SHARED_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Gives a new close-on-exec descriptor, which the caller closes, and the range of it that holds
/// the storage; after failure `*descriptor` is -1. The descriptor reaches all of the allocation,
/// and is open only for reading if the handle is read-only. It waits like TB_TensorRead. Fails with
/// TB_CODE_FAILED_PRECONDITION unless the root was allocated with TB_MEMORY_SHARED or imported with
/// TB_SHARED_KEEP_DESCRIPTOR.
TB_Status TB_ExportSharedStorage(TB_Storage storage, int32_t* descriptor, size_t* offset,
                                 size_t* size);

/// Maps a range of shared memory. `descriptor` stays the caller's, and may be closed at once. The
/// storage is read-only if the descriptor is, or is sealed against writing. Fails with
/// TB_CODE_FAILED_PRECONDITION unless it is a readable memfd of ordinary pages that is sealed
/// against shrinking, and with TB_CODE_OUT_OF_RANGE if the range leaves it. Flags:
/// TB_MEMORY_READ_ONLY, TB_SHARED_KEEP_DESCRIPTOR.
TB_Status TB_ImportSharedStorage(int32_t descriptor, size_t offset, size_t size, uint32_t flags,
                                 TB_Storage* out);

#ifdef __cplusplus
}
#endif

#endif
