// One pointer for each thread, in a table of our own. The library has no `thread_local`, because a
// dlopened module's come in two kinds: static ones need a reserve that other modules use up and
// that musl lacks, and glibc allocates dynamic ones on first use and ends the process if it cannot.
//
// A thread owns the one entry that holds its address, from its first use until it ends, and only
// the owner touches the rest of an entry. If a thread's end goes unseen (see call_at_thread_end),
// the next thread at that address inherits its entry, value and all.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/port/compiler.h"
#include "core/port/thread.h"

namespace tb::port {

// Never freed. A thread that finds no room near its first choice goes on to the next table. An
// entry is one index of each array, so that the lookup needs no multiplying by its size.
struct ThreadTable {
  static constexpr int kIndexBits = 10;
  static constexpr size_t kSize = size_t{1} << kIndexBits;
  // Added to the address of an owner that has no value yet.
  static constexpr uintptr_t kNoValue = 1;

  static size_t first_choice(uintptr_t address) {
    return static_cast<uint32_t>(address) * 0x9E3779B1U >> (32 - kIndexBits);
  }

  std::array<std::atomic<uintptr_t>, kSize> owners{};  // a thread's address, or 0
  std::array<void*, kSize> values{};
  // The C++ runtime's record of the exceptions that the thread is throwing and catching.
  std::array<std::array<void*, 2>, kSize> exceptions{};
  std::atomic<ThreadTable*> next{nullptr};
};

TB_HIDDEN extern ThreadTable first_thread_table;

[[gnu::cold]] void* search_for_thread_value() noexcept;

// Null until it is set. It takes no lock.
inline void* thread_value() noexcept {
  const uintptr_t self = thread_address();
  const size_t index = ThreadTable::first_choice(self);
  if (first_thread_table.owners[index].load(std::memory_order_relaxed) == self) [[likely]] {
    void* value = first_thread_table.values[index];
    if (!value) __builtin_unreachable();
    return value;
  }
  return search_for_thread_value();
}

// False if memory is short. `value` is not null. `at_end`, which is the same every time, gets the
// value when the thread ends. The values of threads that a fork leaves behind are forgotten.
bool set_thread_value(void* value, void (*at_end)(void* value)) noexcept;

// False if there is no memory for this thread's entry, without which it must not throw. It is true
// for a thread that has a value.
bool can_throw() noexcept;

}  // namespace tb::port
