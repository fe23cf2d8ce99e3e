// Choosing where in one block each of many requests goes.
#pragma once

#include <cstddef>
#include <span>

#include "tensorbuf/arena.h"

namespace tb {

// Checks the requests, gives each an offset, and returns the bytes that they span, which are at
// most kMaxBytes. Writes `offsets` only on success. Takes O(n log n) time.
size_t plan_arena(std::span<const TB_ArenaRequest> requests, std::span<size_t> offsets);

}  // namespace tb
