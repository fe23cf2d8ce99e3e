// Storages that hold a file's bytes.
#pragma once

#include <cstdint>

#include "core/memory/storage.h"
#include "core/os/file.h"

namespace tb {

// Read-only. A `size` of -1 means up to the end.
Ref<Storage> map_file(const os::InputFile& file, int64_t offset = 0, int64_t size = -1);

// A writable copy of the whole file.
Ref<Storage> read_file(const os::InputFile& file);

}  // namespace tb
