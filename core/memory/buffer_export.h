// Turning a storage into a TB_Buffer and back, with no copy.
#pragma once

#include "core/memory/storage.h"
#include "tensorbuf/buffer.h"

namespace tb {

TB_Buffer export_buffer(const Storage& storage);

// After success the storage owns what the buffer did.
Ref<Storage> import_buffer(const TB_Buffer& buffer, bool read_only, bool must_hold_module);

}  // namespace tb
