// Giving a root a buffer of a delegate's. The rules are stated in tensorbuf/delegate.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/devices/delegate.h"
#include "core/memory/allocator.h"

namespace tb {

// For both, TB_NO_BUFFER_HANDLE asks the delegate for a new buffer.

// `allocator` may be null.
Ref<Storage> new_delegate_storage(const Delegate& delegate, int64_t buffer_handle, size_t size,
                                  const Allocator* allocator, bool read_only);

void bind_delegate(const Storage& storage, const Delegate& delegate, int64_t buffer_handle);

// These never block for long, and are for any storage.

// Null if there is none. It lasts as long as the storage.
const Delegate* delegate_of(const Storage& storage);
int64_t buffer_handle_of(const Storage& storage);
bool is_stale(const Storage& storage);

}  // namespace tb
