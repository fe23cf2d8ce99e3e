// Telling where a call came from.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace tb::os {

// The nearest callers, a line each, as "      symbol (module+0xoffset)". addr2line takes the last
// two. It takes the loader's lock.
std::string describe_callers();

// Each system gives what follows.

// Fills `frames` with return addresses, nearest first, and says how many.
size_t find_callers(std::span<void*> frames) noexcept;

struct CodePlace {
  std::string symbol;  // empty unless it is exported
  std::string module;
  uintptr_t offset;
};

std::optional<CodePlace> place_of(void* code);

}  // namespace tb::os
