// Storages whose bytes other processes can map.
#pragma once

#include <cstddef>

#include "core/memory/storage.h"

namespace tb {

// Zeroed. `size` and `alignment` are at most kMaxBytes.
Ref<Storage> allocate_shared_storage(Thread& thread, size_t size, size_t alignment, bool read_only);

// The descriptor stays the caller's.
Ref<Storage> import_shared_storage(Thread& thread, int descriptor, size_t offset, size_t size,
                                   bool read_only, bool keep_descriptor);

// Whether export_shared_storage() takes it.
bool has_shared_descriptor(const Storage& storage);

struct SharedExport {
  int descriptor;  // the caller's to close
  size_t offset;
};

SharedExport export_shared_storage(const Storage& storage);

}  // namespace tb
