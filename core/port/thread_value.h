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

struct ThreadEntry {
  std::atomic<uintptr_t> owner{0};  // a thread's address, or 0
  void* value = nullptr;
  // The C++ runtime's record of the exceptions that the thread is throwing and catching.
  std::array<void*, 2> exceptions{};
};

// Never freed. A thread that finds no room near its first choice goes on to the next table.
struct ThreadTable {
  static constexpr int kIndexBits = 10;

  static size_t first_choice(uintptr_t address) {
    return static_cast<uint32_t>(address) * 0x9E3779B1U >> (32 - kIndexBits);
  }

  std::array<ThreadEntry, size_t{1} << kIndexBits> entries{};
  std::atomic<ThreadTable*> next{nullptr};
};

TB_HIDDEN extern ThreadTable first_thread_table;

[[gnu::cold]] void* search_for_thread_value() noexcept;

// Null until it is set. It takes no lock.
inline void* thread_value() noexcept {
  const uintptr_t self = thread_address();
  const ThreadEntry& entry = first_thread_table.entries[ThreadTable::first_choice(self)];
  if (entry.owner.load(std::memory_order_relaxed) == self) [[likely]] {
    return entry.value;
  }
  return search_for_thread_value();
}

// False if memory is short. `at_end`, which is the same every time, gets the value when the thread
// ends. The values of threads that a fork leaves behind are forgotten.
bool set_thread_value(void* value, void (*at_end)(void* value)) noexcept;

// False if there is no memory for this thread's entry, without which it must not throw. It is true
// for a thread that has a value.
bool can_throw() noexcept;

}  // namespace tb::port
