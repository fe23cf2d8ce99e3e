// Every function with its first allocation failing, then its second, and so on until it succeeds.
#include <cerrno>
#include <thread>

#include "tests/abi/checks.h"

namespace {

struct Shortage {
  // Allocations that succeed before one fails; negative for no shortage.
  int allowed = -1;
  bool persists = false;
  bool struck = false;
};

thread_local Shortage shortage;

bool must_fail() {
  if (shortage.allowed > 0) {
    --shortage.allowed;
    return false;
  }
  if (shortage.allowed < 0 || (shortage.struck && !shortage.persists)) return false;
  shortage.struck = true;
  errno = ENOMEM;
  return true;
}

}  // namespace

// These replace glibc's functions in the whole process, and pass the work on to its own.
extern "C" {
void* real_malloc(size_t size) asm("__libc_malloc");
void* real_calloc(size_t count, size_t size) asm("__libc_calloc");
void* real_realloc(void* old, size_t size) asm("__libc_realloc");
void* real_memalign(size_t alignment, size_t size) asm("__libc_memalign");

void* malloc(size_t size) noexcept { return must_fail() ? nullptr : real_malloc(size); }

void* calloc(size_t count, size_t size) noexcept {
  return must_fail() ? nullptr : real_calloc(count, size);
}

void* realloc(void* old, size_t size) noexcept {
  return must_fail() ? nullptr : real_realloc(old, size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return must_fail() ? nullptr : real_memalign(alignment, size);
}

int posix_memalign(void** out, size_t alignment, size_t size) noexcept {
  void* block = aligned_alloc(alignment, size);
  if (!block) return ENOMEM;
  *out = block;
  return 0;
}
}

namespace test {

TEST_CASE("Every function survives running out of memory, and takes nothing") {
  int refusals = 0;
  for (const Function& function : functions()) {
    for (const bool persists : {false, true}) {
      bool struck = true;
      for (int allowed = 0; struck; ++allowed) {
        CAPTURE(function.name, allowed, persists);
        check_balanced([&] {
          Call call(function);
          // A new thread has no pool to draw on, and has yet to make any state of its own.
          std::thread([&] {
            shortage = {allowed, persists};
            call.run();
            struck = std::exchange(shortage, {}).struck;
          }).join();
          // Letting go must always work.
          if (!struck || !call.refused() || function.name == "TB_Release") {
            return check_succeeded(function, call);
          }
          check_refused(function, call, TB_CODE_RESOURCE_EXHAUSTED);
          ++refusals;
        });
      }
    }
  }
  CHECK(refusals > 0);
}

}  // namespace test
