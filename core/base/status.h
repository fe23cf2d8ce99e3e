// A status is a code in the low 8 bits and, above it, a ticket into a ring of recent messages.
// Nothing here allocates, so running out of memory can be reported.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "tensorbuf/status.h"

namespace tb {

// The message is the pieces joined. With no pieces, the status takes no entry in the ring.
TB_Status new_status(int32_t code, std::initializer_list<std::string_view> message) noexcept;

int32_t status_code(TB_Status status) noexcept;

void copy_status_message(TB_Status status, char* out, size_t capacity) noexcept;

}  // namespace tb
