// The one exception that core throws. The C API turns it into a status.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"
#include "tensorbuf/status.h"

namespace tb {

class Error : public std::runtime_error {
 public:
  Error(int32_t code, const std::string& message) : std::runtime_error(message), code_(code) {}

  int32_t code() const { return code_; }

 private:
  int32_t code_;
};

// Not an Error, since callers that poll would crowd real messages out of the ring.
struct TimedOut {};

[[noreturn, gnu::cold]] void throw_error(int32_t code, std::initializer_list<Piece> message);

// The pieces are values, so that a check does not force the caller's numbers into memory.
template <class... Pieces>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void fail(int32_t code, Pieces... pieces) {
  throw_error(code, {pieces...});
}

template <class... Pieces>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void fail_argument(Pieces... pieces) {
  throw_error(TB_CODE_INVALID_ARGUMENT, {pieces...});
}

// Throws a status that the user's code gave, with its message after these pieces.
template <class... Pieces>
[[noreturn, gnu::cold]] void fail_status(TB_Status status, const Pieces&... pieces) {
  char reason[TB_MESSAGE_CAPACITY];
  copy_status_message(status, reason, sizeof reason);
  fail(status_code(status), pieces..., ": ", reason);
}

// Runs `work`, and puts `context()` and a colon before the message of any Error from it.
template <class Context, class Work>
decltype(auto) with_context(Context context, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), context(), ": ", error.what());
  }
}

}  // namespace tb
