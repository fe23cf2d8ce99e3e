#include "capi/internal/handle_table.h"

#include <pthread.h>
#include <sched.h>

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/os/random.h"

namespace tb::capi {

std::array<std::atomic<Slot*>, kMaxSlots / kSlotsPerChunk> slot_chunks;

namespace {

// The first keeps every handle at 2^32 or more, the last below 2^53.
constexpr uint64_t kMinGeneration = uint64_t{1} << (32 - Slot::kIndexBits);
constexpr uint64_t kMaxGeneration = (uint64_t{1} << (53 - Slot::kIndexBits)) - 1;

// Threads take slots from the shared list, and give them back, this many at a time.
constexpr size_t kBatch = 32;

FreeList shared_slots;
size_t chunk_count = 0;
uint64_t seed = 0;

// Differs by load and by slot, so that neither another copy's handle nor a neighbouring number is
// likely to be live. It leaves each slot about half the generations, or more.
uint64_t first_generation(size_t index) {
  uint64_t mixed = (seed + index) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15;
  return kMinGeneration + (mixed >> (Slot::kGenerationShift + 1));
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

[[gnu::noinline]] void share_spare_slots(FreeList& spare_slots) {
  const Locked locked(Lock::kHandles);
  while (spare_slots.size() > kBatch) shared_slots.push(spare_slots.pop());
}

// The slot is released and nobody holds it. With no generation left, it is never used again.
inline void recycle(Thread& thread, Slot& slot, uint64_t state) {
  const Object* object = slot.object;
  const uint64_t generation = state >> Slot::kGenerationShift;
  if (generation < kMaxGeneration) {
    slot.state.store((generation + 1) << Slot::kGenerationShift, std::memory_order_relaxed);
    thread.spare_slots.push(&slot);
    if (thread.spare_slots.size() > 2 * kBatch) share_spare_slots(thread.spare_slots);
  }
  object->unref(thread);
}

void unpin(Slot& slot) {
  const uint64_t state = slot.state.fetch_sub(Slot::kPin, std::memory_order_acq_rel) - Slot::kPin;
  if ((state & (Slot::kKind | Slot::kPins)) == 0) recycle(Thread::current(), slot, state);
}

// The releaser holds a pin until the peeks are over, so the last to leave is never a getter.
[[gnu::noinline]] void finish_contended_release(Slot& slot) {
  slot.object->wake_waiters();
  while ((slot.state.load(std::memory_order_acquire) & Slot::kPeeks) != 0) sched_yield();
  unpin(slot);
}

// Threads that were peeking do not exist in a fork's child, where a release would wait for ever.
// Their pins stay, and only leak the object.
[[gnu::constructor(101)]] void forget_peeks_after_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    for_each_slot([](Slot& slot) {
      if ((slot.state.load() & Slot::kPeeks) != 0) slot.state.fetch_and(~Slot::kPeeks);
    });
  });
}

}  // namespace

void NewHandle::refill(FreeList& spare_slots) {
  const Locked locked(Lock::kHandles);
  if (shared_slots.size() == 0) add_chunk();
  while (shared_slots.size() > 0 && spare_slots.size() < kBatch) {
    spare_slots.push(shared_slots.pop());
  }
}

bool release_handle(Thread& thread, TB_Handle handle) noexcept {
  Slot* slot = find_slot(handle);
  if (!slot) return false;
  uint64_t state = slot->state.load(std::memory_order_relaxed);
  bool is_held = false;
  do {
    if (!Slot::is_live(state, handle)) return false;
    is_held = (state & (Slot::kPins | Slot::kPeeks)) != 0;
  } while (!slot->state.compare_exchange_weak(state,
                                              (state & ~Slot::kKind) + (is_held ? Slot::kPin : 0)));
  thread.count(Counter::kHandles, -1);
  if (is_held) {
    finish_contended_release(*slot);
  } else {
    recycle(thread, *slot, state);
  }
  return true;
}

template <uint64_t kUnit>
Hold<kUnit>::Hold(TB_Handle handle) noexcept : slot_(find_slot(handle)) {
  if (!slot_) return;
  constexpr uint64_t kField = kUnit == Slot::kPin ? Slot::kPins : Slot::kPeeks;
  uint64_t state = slot_->state.load(std::memory_order_relaxed);
  while (Slot::is_live(state, handle)) {
    if ((state & kField) >= kField - kUnit) {  // the last place is the releaser's
      sched_yield();
      state = slot_->state.load(std::memory_order_relaxed);
    } else if (slot_->state.compare_exchange_weak(state, state + kUnit)) {
      kind_ = Slot::kind_in(state);
      return;
    }
  }
}

template <uint64_t kUnit>
Hold<kUnit>::~Hold() {
  if (kind_ == 0) return;
  if constexpr (kUnit == Slot::kPin) {
    unpin(*slot_);
  } else {
    slot_->state.fetch_sub(kUnit, std::memory_order_release);
  }
}

template class Hold<Slot::kPeek>;
template class Hold<Slot::kPin>;

bool was_issued(TB_Handle handle) {
  const Slot* slot = find_slot(handle);
  if (!slot) return false;
  const uint64_t state = slot->state.load();
  const uint64_t generation = handle >> Slot::kIndexBits;
  const uint64_t current = state >> Slot::kGenerationShift;
  // A spare slot already shows its next generation; a retired one keeps its last.
  const bool is_spare = (state & (Slot::kKind | Slot::kPins)) == 0 && current < kMaxGeneration;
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
