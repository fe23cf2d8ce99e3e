#include "core/port/thread_value.h"

#include <cstdlib>
#include <new>

namespace tb::port {

constinit ThreadTable first_thread_table;

namespace {

constexpr size_t kChoicesPerTable = 8;

constinit std::atomic<void (*)(void*)> value_destructor{nullptr};

// The first entry of this table that this thread may own and that `accept` takes, or null.
template <class Accept>
ThreadEntry* choose_in(ThreadTable& table, Accept accept) {
  const size_t first = ThreadTable::first_choice(thread_address());
  for (size_t index = first; index < first + kChoicesPerTable; ++index) {
    ThreadEntry& entry = table.entries[index % table.entries.size()];
    if (accept(entry)) return &entry;
  }
  return nullptr;
}

ThreadEntry* find_entry() {
  const auto is_own = [](const ThreadEntry& entry) { return entry.owner == thread_address(); };
  for (ThreadTable* table = &first_thread_table; table; table = table->next) {
    if (ThreadEntry* entry = choose_in(*table, is_own)) return entry;
  }
  return nullptr;
}

// Null if memory is short. Even the nothrow `new` throws inside, and so would need an entry.
ThreadTable* table_after(ThreadTable& table) {
  if (ThreadTable* next = table.next) return next;
  void* block = std::malloc(sizeof(ThreadTable));
  if (!block) return nullptr;
  ThreadTable* known = nullptr;
  if (!table.next.compare_exchange_strong(known, new (block) ThreadTable)) std::free(block);
  return table.next;
}

// Null if memory is short.
ThreadEntry* claim_entry() {
  const auto claim = [](ThreadEntry& entry) {
    uintptr_t nobody = 0;
    return entry.owner.compare_exchange_strong(nobody, thread_address());
  };
  for (ThreadTable* table = &first_thread_table; table; table = table_after(*table)) {
    if (ThreadEntry* entry = choose_in(*table, claim)) return entry;
  }
  return nullptr;
}

void vacate(ThreadEntry& entry) {
  entry.value = nullptr;
  entry.exceptions = {};
  entry.owner = 0;
}

void end_thread(void* /*unused*/) {
  ThreadEntry* entry = find_entry();
  if (!entry) return;
  void* value = entry->value;
  vacate(*entry);
  if (value) value_destructor.load()(value);
}

// An entry with no value holds nothing that a later thread must not inherit.
ThreadEntry* entry_for_exceptions() {
  if (ThreadEntry* entry = find_entry()) return entry;
  ThreadEntry* entry = claim_entry();
  if (entry) call_at_thread_end(end_thread);
  return entry;
}

// The child's new threads get the addresses of those that vanished, perhaps in the middle of a
// call.
void forget_other_threads() {
  for (ThreadTable* table = &first_thread_table; table; table = table->next) {
    for (ThreadEntry& entry : table->entries) {
      if (entry.owner != 0 && entry.owner != thread_address()) vacate(entry);
    }
  }
}

TB_AT_LOAD void forget_other_threads_after_fork() {
  add_fork_hooks({.in_child = forget_other_threads});
}

}  // namespace

void* search_for_thread_value() noexcept {
  const ThreadEntry* entry = find_entry();
  return entry ? entry->value : nullptr;
}

bool set_thread_value(void* value, void (*at_end)(void* value)) noexcept {
  if (!call_at_thread_end(end_thread)) return false;
  ThreadEntry* entry = find_entry();
  if (!entry) entry = claim_entry();
  if (!entry) return false;
  value_destructor = at_end;
  entry->value = value;
  return true;
}

bool can_throw() noexcept { return entry_for_exceptions() != nullptr; }

}  // namespace tb::port

// The shared library has a private copy of the C++ runtime, whose record of exceptions would be a
// `thread_local`. The linker's --wrap puts these in its place. The static library leaves them
// unused, and shares its program's runtime.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::used]] void* __wrap___cxa_get_globals() noexcept {
  static constinit tb::port::ThreadEntry last_resort;  // for code that did not ask can_throw()
  tb::port::ThreadEntry* entry = tb::port::entry_for_exceptions();
  return &(entry ? *entry : last_resort).exceptions;
}

extern "C" [[gnu::used]] void* __wrap___cxa_get_globals_fast() noexcept {
  return __wrap___cxa_get_globals();
}
// NOLINTEND(bugprone-reserved-identifier)
