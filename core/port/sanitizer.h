// Telling AddressSanitizer about our memory, if the process has it, however the library was built.
#pragma once

#include <cstddef>

#ifdef __ELF__
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* data, size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* data, size_t size);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace tb {

inline bool has_address_sanitizer() { return __asan_poison_memory_region != nullptr; }

// Makes any use of these bytes an error, until they are unpoisoned or their block is freed.
inline void poison(const void* data, size_t size) {
  if (has_address_sanitizer()) __asan_poison_memory_region(data, size);
}

inline void unpoison(const void* data, size_t size) {
  if (has_address_sanitizer()) __asan_unpoison_memory_region(data, size);
}

}  // namespace tb
#else
// Other formats of binaries cannot leave a symbol to whoever may have it.
namespace tb {

inline bool has_address_sanitizer() { return false; }
inline void poison(const void* /*data*/, size_t /*size*/) {}
inline void unpoison(const void* /*data*/, size_t /*size*/) {}

}  // namespace tb
#endif
