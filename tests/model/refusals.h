// Calls that must refuse the handle that they are given.
#pragma once

#include <cstdint>

#include "tensorbuf/handle.h"
#include "tests/model/choices.h"

namespace model {

// Gives a number that is no live handle to some function, TB_Release perhaps.
void refuse_dead_handle(Choices& choices, TB_Handle handle);

// Gives a handle of `kind` to some function that takes another.
void refuse_wrong_kind(Choices& choices, TB_Handle handle, int32_t kind);

// The handle's low half, as a binding with 32-bit integers would pass it. Never 0, which is valid.
inline TB_Handle truncated(TB_Handle handle) {
  const auto low = static_cast<uint32_t>(handle);
  return low == 0 ? 1 : low;
}

}  // namespace model
