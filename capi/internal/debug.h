// TENSORBUF_DEBUG=1: reports on standard error of each misused handle, and of leaks at exit.
#pragma once

#include <string_view>

#include "core/port/compiler.h"
#include "tensorbuf/handle.h"

namespace tb::capi::debug {

// Read from the environment when the library loads. Call the rest only if it is true.
TB_HIDDEN extern bool enabled;

[[gnu::cold]] void note_made(TB_Handle handle, const char* function) noexcept;
[[gnu::cold]] void note_released(TB_Handle handle, const char* function) noexcept;
void report_misuse(TB_Handle handle, const char* function, std::string_view problem) noexcept;

}  // namespace tb::capi::debug
