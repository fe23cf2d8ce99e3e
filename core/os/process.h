// Small services of the process. None throws, or is a point at which a thread can be cancelled.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tb::os {

// Differs between processes. Not for secrets.
uint64_t random_number() noexcept;

// Null if the environment lacks it. The text may be in `room`, and so ends with the statement.
const char* variable(const char* name, std::array<char, 64>&& room = {}) noexcept;

// False too if the environment comes from a user with fewer rights than the process has.
bool is_set_to_one(const char* name) noexcept;

// To standard error, in one write, which keeps threads' reports apart.
void print_error(std::string_view text) noexcept;

// Starts a thread that nobody joins and no signal reaches. False if the system refuses.
bool start_background_thread(void (*run)()) noexcept;

}  // namespace tb::os
