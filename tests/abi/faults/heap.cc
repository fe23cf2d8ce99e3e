// These replace glibc's heap functions in the whole process, and pass the work on to its own.
#include <cerrno>
#include <cstddef>

#include "tests/abi/faults/injector.h"
#include "tests/abi/faults/interposers.h"

namespace {

bool must_fail() {
  if (!test::failure_of(test::kAllocation)) return false;
  errno = ENOMEM;
  return true;
}

void* counted(void* block) {
  if (block) ++test::holdings.heap_blocks;
  return block;
}

}  // namespace

extern "C" {
void* real_malloc(size_t size) asm("__libc_malloc");
void* real_calloc(size_t count, size_t size) asm("__libc_calloc");
void* real_realloc(void* old, size_t size) asm("__libc_realloc");
void* real_memalign(size_t alignment, size_t size) asm("__libc_memalign");
void real_free(void* block) asm("__libc_free");

void* malloc(size_t size) noexcept { return must_fail() ? nullptr : counted(real_malloc(size)); }

void* calloc(size_t count, size_t size) noexcept {
  return must_fail() ? nullptr : counted(real_calloc(count, size));
}

void* realloc(void* old, size_t size) noexcept {
  if (!old) return malloc(size);
  return must_fail() ? nullptr : real_realloc(old, size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return must_fail() ? nullptr : counted(real_memalign(alignment, size));
}

int posix_memalign(void** out, size_t alignment, size_t size) noexcept {
  void* block = aligned_alloc(alignment, size);
  if (!block) return ENOMEM;
  *out = block;
  return 0;
}

void free(void* block) noexcept {
  if (block) --test::holdings.heap_blocks;
  real_free(block);
}

// Where it finds these, the library keeps no spare blocks. So each of its allocations can be made
// to fail, and a block that it has not freed is a leak.
// NOLINTBEGIN(bugprone-reserved-identifier)
void __asan_poison_memory_region(const volatile void* /*data*/, size_t /*size*/) {}
void __asan_unpoison_memory_region(const volatile void* /*data*/, size_t /*size*/) {}
// NOLINTEND(bugprone-reserved-identifier)
}
