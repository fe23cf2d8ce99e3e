// What the C and C++ tests ask of the operating system.
#pragma once

#ifdef _WIN32
#include <malloc.h>
#include <windows.h>
#else
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#endif

#include <cstdlib>

namespace test {

#ifdef _WIN32
inline constexpr const char* kNoSuchFolder = "(error 3)";

inline bool polls_readable(int descriptor) {
  return WaitForSingleObject(LongToHandle(descriptor), 0) == WAIT_OBJECT_0;
}

inline bool is_inherited(int descriptor) {
  DWORD flags = 0;
  return !GetHandleInformation(LongToHandle(descriptor), &flags) || (flags & HANDLE_FLAG_INHERIT);
}

inline bool close_descriptor(int descriptor) { return CloseHandle(LongToHandle(descriptor)); }

inline void* allocate_aligned(size_t size, size_t alignment) {
  return _aligned_malloc(size, alignment);
}

inline void free_aligned(void* block) { _aligned_free(block); }
#else
inline constexpr const char* kNoSuchFolder = "No such file";

inline bool polls_readable(int descriptor) {
  pollfd request{descriptor, POLLIN, 0};
  return poll(&request, 1, 0) == 1 && request.revents == POLLIN;
}

inline bool is_inherited(int descriptor) { return fcntl(descriptor, F_GETFD) != FD_CLOEXEC; }

inline bool close_descriptor(int descriptor) { return close(descriptor) == 0; }

inline void* allocate_aligned(size_t size, size_t alignment) {
  void* block = nullptr;
  return posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
}

inline void free_aligned(void* block) { std::free(block); }
#endif

}  // namespace test
