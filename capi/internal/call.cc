#include "capi/internal/call.h"

#include <array>

namespace tb::capi {
namespace {

constexpr std::array<const char*, 11> kKindNames = {
    "",         "a storage", "a tensor",   "a file",  "an allocator", "a release queue",
    "a writer", "an arena",  "a delegate", "a fence", "a signal"};

std::string name_kinds(Kinds kinds) {
  std::string text;
  for (int32_t kind = 1; kind < std::ssize(kKindNames); ++kind) {
    if (is_among(kind, kinds)) text += concat(text.empty() ? "" : " or ", kKindNames[kind]);
  }
  return text;
}

std::string handle_problem(TB_Handle handle, Kinds wanted) {
  if (handle == 0) return "handle is 0";
  const int32_t kind = Peek(handle).kind();
  const std::string subject = concat("handle ", handle);
  if (kind != 0) return concat(subject, " is ", kKindNames[kind], ", not ", name_kinds(wanted));
  if (was_issued(handle)) return subject + " was already released";
  if (handle <= UINT32_MAX) return subject + " is too small to be one; was it cut to 32 bits?";
  return subject + " was never issued by this copy of the library";
}

}  // namespace

void fail_handle(const Call& call, TB_Handle handle, const char* name, Kinds wanted) {
  const std::string problem =
      concat(name, *name == '\0' ? "" : ": ", handle_problem(handle, wanted));
  if (debug::enabled) debug::report_misuse(handle, call.function, problem);
  fail_argument(problem);
}

void note_getter_misuse(TB_Handle handle, Kinds wanted, const char* function) noexcept {
  if (!debug::enabled || !port::can_throw()) return;
  try {
    debug::report_misuse(handle, function, handle_problem(handle, wanted));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only the report is lost
  }
}

TB_Status status_of_current_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return new_status(error.code(), {function, ": ", error.what()});
  } catch (const TimedOut&) {
    return TB_STATUS_TIMED_OUT;
  } catch (const std::length_error&) {
    return new_status(TB_CODE_RESOURCE_EXHAUSTED, {function, ": out of memory"});
  } catch (const std::bad_alloc&) {
    return new_status(TB_CODE_RESOURCE_EXHAUSTED, {function, ": out of memory"});
  } catch (const std::exception& error) {
    return new_status(TB_CODE_INTERNAL, {function, ": ", error.what()});
  } catch (...) {
    return new_status(TB_CODE_UNKNOWN, {function, ": a callback threw an exception"});
  }
}

}  // namespace tb::capi
