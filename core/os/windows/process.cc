#include "core/os/process.h"

#include <process.h>
#include <windows.h>

#include <chrono>

// RtlGenRandom
extern "C" __declspec(dllimport) BOOLEAN NTAPI SystemFunction036(void* buffer, ULONG size);

namespace tb::os {

uint64_t random_number() noexcept {
  uint64_t number = 0;
  SystemFunction036(&number, sizeof number);
  return number ^ std::chrono::steady_clock::now().time_since_epoch().count();
}

// getenv has a copy, which misses what other C runtimes and languages have set.
const char* variable(const char* name, std::array<char, 64>&& room) noexcept {
  const DWORD length = GetEnvironmentVariableA(name, room.data(), room.size());
  return length == 0 ? nullptr : length < room.size() ? room.data() : "(too long)";
}

bool is_set_to_one(const char* name) noexcept {
  std::array<char, 2> value{};
  return GetEnvironmentVariableA(name, value.data(), value.size()) == 1 && value[0] == '1';
}

void print_error(std::string_view text) noexcept {
  DWORD count = 0;
  WriteFile(GetStdHandle(STD_ERROR_HANDLE), text.data(), text.size(), &count, nullptr);
}

bool start_background_thread(void (*run)()) noexcept {
  const auto call = [](void* function) {
    reinterpret_cast<void (*)()>(function)();
    return 0U;
  };
  const uintptr_t thread =
      _beginthreadex(nullptr, 0, call, reinterpret_cast<void*>(run), 0, nullptr);
  return thread != 0 && CloseHandle(reinterpret_cast<HANDLE>(thread));
}

}  // namespace tb::os
