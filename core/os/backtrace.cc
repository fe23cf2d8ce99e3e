#include "core/os/backtrace.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/text.h"
#include "core/os/folder.h"

namespace tb::os {

[[gnu::noinline]] std::string describe_callers() {
  constexpr int kFramesShown = 6;
  std::array<void*, 24> frames{};
  const auto all = std::span(frames).first(find_callers(frames));
  std::string text;
  int shown = 0;
  // The system's frames, or a sanitizer's, come before ours.
  for (void* return_address :
       std::span(std::ranges::find(all, __builtin_return_address(0)), all.end())) {
    const std::optional<CodePlace> call = place_of(static_cast<char*>(return_address) - 1);
    if (!call) continue;
    const std::string name = call->module.substr(folder_of(call->module).size());
    if (shown == 0 && (name.starts_with("libtensorbuf") || name == "tensorbuf.dll")) continue;
    std::array<char, 17> offset{};
    std::to_chars(offset.data(), &offset.back(), call->offset, 16);
    text += concat("      ", call->symbol.empty() ? "?" : call->symbol, " (", call->module, "+0x",
                   offset.data(), ")\n");
    if (++shown == kFramesShown) break;
  }
  return text;
}

}  // namespace tb::os
