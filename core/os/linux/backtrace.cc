#include "core/os/backtrace.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <span>

#include "core/base/text.h"

namespace tb::os {

[[gnu::noinline]] std::string describe_callers() {
  constexpr int kFramesShown = 6;
  std::array<void*, 24> frames{};
  const int depth = backtrace(frames.data(), static_cast<int>(frames.size()));
  std::string text;
  int shown = 0;
  // A sanitizer puts a frame of its own before ours.
  const auto all = std::span(frames).first(depth);
  for (void* return_address :
       std::span(std::ranges::find(all, __builtin_return_address(0)), all.end())) {
    char* call = static_cast<char*>(return_address) - 1;
    Dl_info info{};
    link_map* module = nullptr;
    if (dladdr1(call, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) continue;
    if (shown == 0 && std::string_view(info.dli_fname).find("/libtensorbuf") != std::string::npos) {
      continue;
    }
    std::array<char, 17> offset{};
    std::to_chars(offset.begin(), offset.end() - 1,
                  reinterpret_cast<uintptr_t>(call) - module->l_addr, 16);
    text += concat("      ", info.dli_sname ? info.dli_sname : "?", " (", info.dli_fname, "+0x",
                   offset.data(), ")\n");
    if (++shown == kFramesShown) break;
  }
  return text;
}

}  // namespace tb::os
