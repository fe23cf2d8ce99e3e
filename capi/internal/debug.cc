#include "capi/internal/debug.h"

#include <deque>
#include <unordered_map>
#include <vector>

#include "capi/internal/handle_table.h"
#include "core/base/lock.h"
#include "core/base/text.h"
#include "core/os/backtrace.h"
#include "core/os/process.h"

namespace tb::capi::debug {

bool enabled = false;

namespace {

constexpr size_t kReleasedHandlesKept = 16384;

// Kept as text, since a plugin on the stack may be unloaded before the report.
struct History {
  std::unordered_map<TB_Handle, std::string> stories;
  std::deque<TB_Handle> released;
};

History* history = nullptr;  // never destroyed

// A report that memory is too short for is dropped; the call goes on as without debugging.
template <class Report>
void best_effort(Report report) noexcept {
  if (!port::can_throw()) return;
  try {
    report();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
}

std::string describe_live(TB_Handle handle) {
  const Peek peek(handle);
  return peek.kind() != 0 ? peek.object().describe() : "";
}

std::string story_of(TB_Handle handle) {
  const Locked locked(Lock::kDebug);
  const auto found = history->stories.find(handle);
  return found == history->stories.end() ? "" : found->second;
}

TB_AT_LOAD void read_environment() {
  if (!os::is_set_to_one("TENSORBUF_DEBUG")) return;
  best_effort([] {
    history = new History;
    enabled = true;
  });
}

TB_AT_EXIT void report_leaks() {
  if (!enabled) return;
  best_effort([] {
    std::vector<TB_Handle> handles(list_live_handles({}));
    handles.resize(std::min(handles.size(), list_live_handles(handles)));
    for (const TB_Handle handle : handles) {
      os::print_error(concat("tensorbuf: leaked handle ", handle, ": ", describe_live(handle), "\n",
                             story_of(handle)));
    }
    const int64_t storages = Thread::total(Counter::kStorages);
    if (!handles.empty() || storages > 0) {
      os::print_error(concat("tensorbuf: live at exit: handles ", handles.size(), ", storages ",
                             storages, "\n"));
    }
  });
}

}  // namespace

void note_made(TB_Handle handle, const char* function) noexcept {
  best_effort([&] {
    std::string story = concat("    made by ", function, " as ", describe_live(handle), "\n",
                               os::describe_callers());
    const Locked locked(Lock::kDebug);
    history->stories[handle] = std::move(story);
  });
}

void note_released(TB_Handle handle, const char* function) noexcept {
  best_effort([&] {
    const std::string ending = concat("    released by ", function, "\n", os::describe_callers());
    const Locked locked(Lock::kDebug);
    history->released.push_back(handle);
    history->stories[handle] += ending;
    if (history->released.size() > kReleasedHandlesKept) {
      history->stories.erase(history->released.front());
      history->released.pop_front();
    }
  });
}

void report_misuse(TB_Handle handle, const char* function, std::string_view problem) noexcept {
  best_effort([&] {
    os::print_error(concat("tensorbuf: misuse in ", function, ": ", problem, "\n",
                           os::describe_callers(), story_of(handle)));
  });
}

}  // namespace tb::capi::debug
