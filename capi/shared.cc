#include "tensorbuf/shared.h"

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/memory/shared_storage.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_ExportSharedStorage(TB_Storage storage, int32_t* descriptor, size_t* offset,
                                           size_t* size) {
  // Not 0, which a caller's clean-up would take for standard input and close.
  if (descriptor) *descriptor = -1;
  if (offset) *offset = 0;
  if (size) *size = 0;
  return guard([&](const Call& call) {
    non_null(descriptor, "descriptor");
    non_null(offset, "offset");
    non_null(size, "size");
    const Pinned<Storage> source(call, storage, "storage");
    if (has_shared_descriptor(*source)) wait_until_ready(*source);
    const SharedExport exported = export_shared_storage(*source);
    *descriptor = exported.descriptor;
    *offset = exported.offset;
    *size = source->size();
  });
}

TB_EXPORT TB_Status TB_ImportSharedStorage(int32_t descriptor, size_t offset, size_t size,
                                           uint32_t flags, TB_Storage* out) {
  return create(out, [&](const Call& call) {
    const Flags given(flags, TB_MEMORY_READ_ONLY | TB_SHARED_KEEP_DESCRIPTOR);
    return import_shared_storage(call.thread, descriptor, offset, size,
                                 given.has(TB_MEMORY_READ_ONLY),
                                 given.has(TB_SHARED_KEEP_DESCRIPTOR));
  });
}
