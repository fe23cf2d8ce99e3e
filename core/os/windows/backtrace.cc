#include "core/os/backtrace.h"

#include "core/os/windows/calls.h"

namespace tb::os {
namespace {

// Empty unless the module at `base` exports the function that starts at `start`.
std::string exported_name(const char* base, DWORD start) {
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      base + reinterpret_cast<const IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const IMAGE_DATA_DIRECTORY& place =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT];
  if (place.Size == 0) return {};
  const auto* exports =
      reinterpret_cast<const IMAGE_EXPORT_DIRECTORY*>(base + place.VirtualAddress);
  const auto* names = reinterpret_cast<const DWORD*>(base + exports->AddressOfNames);
  const auto* indices = reinterpret_cast<const WORD*>(base + exports->AddressOfNameOrdinals);
  const auto* functions = reinterpret_cast<const DWORD*>(base + exports->AddressOfFunctions);
  for (DWORD i = 0; i < exports->NumberOfNames; ++i) {
    if (functions[indices[i]] == start) return base + names[i];
  }
  return {};
}

}  // namespace

size_t find_callers(std::span<void*> frames) noexcept {
  return CaptureStackBackTrace(0, frames.size(), frames.data(), nullptr);
}

std::optional<CodePlace> place_of(void* code) {
  const auto address = reinterpret_cast<uintptr_t>(code);
  DWORD64 base = 0;
  const RUNTIME_FUNCTION* function = RtlLookupFunctionEntry(address, &base, nullptr);
  if (!function) return std::nullopt;
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(reinterpret_cast<HMODULE>(base), path.data(), path.size()));
  if (path.empty()) return std::nullopt;  // a JIT's code
  return CodePlace{exported_name(reinterpret_cast<const char*>(base), function->BeginAddress),
                   to_utf8(path), address - base};
}

}  // namespace tb::os
