#include "capi/internal/handle_table.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/os/huge_pages.h"
#include "core/os/process.h"
#include "core/port/thread.h"

namespace tb::capi {

std::array<std::atomic<Slot*>, kMaxSlots / kSlotsPerChunk> slot_chunks;

namespace {

FreeList shared_slots;
size_t chunk_count = 0;
uint64_t seed = 0;
size_t peak_slots_out = 0;

size_t slots_out() { return chunk_count * kSlotsPerChunk - shared_slots.size(); }

// Differs by load and by slot, so that neither another copy's handle nor a neighbouring number is
// likely to be live. It leaves each slot about half the generations, or more.
uint64_t first_generation(size_t index) {
  uint64_t mixed = (seed + index) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15;
  return Slot::kMinGeneration + (mixed >> (Slot::kGenerationShift + 1));
}

void add_chunk() {
  if (chunk_count == slot_chunks.size()) {
    fail(TB_CODE_RESOURCE_EXHAUSTED, "all ", kMaxSlots, " handles are in use");
  }
  if (chunk_count == 0) seed = os::random_number();
  auto* chunk = new Slot[kSlotsPerChunk];
  for (size_t i = kSlotsPerChunk; i-- > 0;) {
    Slot& slot = chunk[i];
    slot.index = static_cast<uint32_t>(chunk_count * kSlotsPerChunk + i);
    slot.state.store(first_generation(slot.index) << Slot::kGenerationShift,
                     std::memory_order_relaxed);
    shared_slots.push(&slot);
  }
  slot_chunks[chunk_count++].store(chunk, std::memory_order_release);
}

template <class Visit>
void for_each_slot(Visit visit) {
  for (const std::atomic<Slot*>& entry : slot_chunks) {
    Slot* chunk = entry.load(std::memory_order_acquire);
    if (!chunk) return;
    for (Slot& slot : std::span(chunk, kSlotsPerChunk)) visit(slot);
  }
}

// Threads that were peeking do not exist in a fork's child, where a release would wait for ever.
// Their pins stay, and only leak the object.
void forget_peeks() {
  for_each_slot([](Slot& slot) {
    if ((slot.state.load() & Slot::kPeeks) != 0) slot.state.fetch_and(~Slot::kPeeks);
  });
}

TB_AT_LOAD void forget_peeks_after_fork() { port::add_fork_hooks({.in_child = forget_peeks}); }

}  // namespace

void NewHandle::refill(FreeList& spare_slots) {
  const Locked locked(Lock::kHandles);
  if (shared_slots.empty()) add_chunk();
  while (!shared_slots.empty() && spare_slots.size() < kSlotBatch) {
    spare_slots.push(shared_slots.pop());
  }
}

void share_spare_slots(FreeList& spare_slots) noexcept {
  constexpr size_t kBurst = size_t{1} << 16, kFall = 8;
  {
    const Locked locked(Lock::kHandles);
    peak_slots_out = std::max(peak_slots_out, slots_out());
    while (spare_slots.size() > kSlotBatch) shared_slots.push(spare_slots.pop());
    if (peak_slots_out < kBurst || slots_out() > peak_slots_out / kFall) return;
    peak_slots_out = slots_out();
  }
  // The chunks lie among the objects that have gone, and so keep the heap from shrinking by itself.
  os::return_free_memory();
}

// The releaser holds a pin until the peeks are over, so the last to leave is never a getter.
bool release_held_handle(Thread& thread, Slot& slot, TB_Handle handle) noexcept {
  uint64_t state = slot.state.load(std::memory_order_relaxed);
  do {
    if (!Slot::is_live(state, handle)) return false;
  } while (!slot.state.compare_exchange_weak(state, (state & ~Slot::kKind) + Slot::kPin));
  thread.count(Counter::kHandles, -1);
  slot.object()->wake_waiters();
  while ((slot.state.load(std::memory_order_acquire) & Slot::kPeeks) != 0) port::yield_thread();
  unpin(slot);
  return true;
}

int32_t hold_slowly(Slot& slot, TB_Handle handle, uint64_t unit) noexcept {
  uint64_t state = slot.state.load(std::memory_order_relaxed);
  while (Slot::is_live(state, handle)) {
    if (!Slot::has_room(state, unit)) {
      port::yield_thread();
      state = slot.state.load(std::memory_order_relaxed);
    } else if (slot.state.compare_exchange_weak(state, state + unit)) {
      return Slot::kind_in(state);
    }
  }
  return 0;
}

void recycle_after_last_pin(Slot& slot, uint64_t state) noexcept {
  recycle(Thread::current(), slot, state);
}

bool was_issued(TB_Handle handle) {
  const Slot* slot = find_slot(handle);
  if (!slot) return false;
  const uint64_t state = slot->state.load();
  const uint64_t generation = handle >> Slot::kIndexBits;
  const uint64_t current = state >> Slot::kGenerationShift;
  // A spare slot already shows its next generation; a retired one keeps its last.
  const bool is_spare =
      (state & (Slot::kKind | Slot::kPins)) == 0 && current < Slot::kMaxGeneration;
  return generation >= first_generation(slot->index) && generation + (is_spare ? 1 : 0) <= current;
}

size_t list_live_handles(std::span<TB_Handle> handles) {
  size_t count = 0;
  for_each_slot([&](const Slot& slot) {
    const uint64_t state = slot.state.load(std::memory_order_relaxed);
    if (Slot::kind_in(state) == 0) return;
    if (count < handles.size()) handles[count] = slot.handle_in(state);
    ++count;
  });
  return count;
}

}  // namespace tb::capi
