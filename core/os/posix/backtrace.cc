#include "core/os/backtrace.h"

#include <dlfcn.h>
#include <unwind.h>
#ifdef __ELF__
#include <elf.h>
#endif

namespace tb::os {

size_t find_callers(std::span<void*> frames) noexcept {
  const auto add = [](_Unwind_Context* frame, void* arg) {
    std::span<void*>& room = *static_cast<std::span<void*>*>(arg);
    room[0] = reinterpret_cast<void*>(_Unwind_GetIP(frame));
    if (!room[0]) return _URC_END_OF_STACK;
    room = room.subspan(1);
    return room.empty() ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  std::span<void*> room = frames;
  _Unwind_Backtrace(add, &room);
  return frames.size() - room.size();
}

std::optional<CodePlace> place_of(void* code) {
  Dl_info info{};
  if (dladdr(code, &info) == 0) return std::nullopt;
  auto base = reinterpret_cast<uintptr_t>(info.dli_fbase);
#ifdef __ELF__
  // addr2line wants the whole address in a program that cannot move.
  if (static_cast<const Elf64_Ehdr*>(info.dli_fbase)->e_type == ET_EXEC) base = 0;
#endif
  return CodePlace{info.dli_sname ? info.dli_sname : "", info.dli_fname,
                   reinterpret_cast<uintptr_t>(code) - base};
}

}  // namespace tb::os
