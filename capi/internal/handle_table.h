// The table that turns handles into objects, safely whatever other threads do.
//
// A handle is a slot's index and generation. Slots are never freed, so any number can be looked up.
// There are three ways to use one:
//  - Slot::read: no write at all. It reads a field that the slot caches, then checks the state.
//  - Peek: for other getters. A release waits for peeks, so a getter never runs a deallocator.
//  - Pin: for calls that may take long. A release does not wait; the last pin drops the object.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "core/base/object.h"
#include "core/port/compiler.h"
#include "core/tensor/tensor.h"
#include "tensorbuf/handle.h"

namespace tb::capi {

// What the fastest getters answer.
struct Summary {
  int32_t kind;
  void* data = nullptr;
  bool writable = false;
  int64_t byte_size = 0;
  int64_t count = 0;
  int16_t dtype = 0;
  int8_t rank = 0;
};

struct alignas(64) Slot : FreeList::Node {
  // The state, from the top: generation (29 bits), kind (4; 0 unless live), pins (16), peeks (15).
  static constexpr int kIndexBits = 24;
  static constexpr int kKindShift = 31;
  static constexpr int kGenerationShift = 35;
  static constexpr uint64_t kPeek = 1;
  static constexpr uint64_t kPin = uint64_t{1} << 15;
  static constexpr uint64_t kPeeks = kPin - kPeek;
  static constexpr uint64_t kPins = (uint64_t{1} << kKindShift) - kPin;
  static constexpr uint64_t kKind = uint64_t{15} << kKindShift;

  // These keep every handle at 2^32 or more, and below 2^53.
  static constexpr uint64_t kMinGeneration = uint64_t{1} << (32 - kIndexBits);
  static constexpr uint64_t kMaxGeneration = (uint64_t{1} << (53 - kIndexBits)) - 1;

  static int32_t kind_in(uint64_t state) {
    return static_cast<int32_t>((state & kKind) >> kKindShift);
  }

  static bool is_live(uint64_t state, TB_Handle handle) {
    return state >> kGenerationShift == handle >> kIndexBits && (state & kKind) != 0;
  }

  // For one more kPin or kPeek. The last place is the releaser's.
  static bool has_room(uint64_t state, uint64_t unit) {
    const uint64_t field = unit == kPin ? kPins : kPeeks;
    return (state & field) < field - unit;
  }

  TB_Handle handle_in(uint64_t state_now) const {
    return state_now >> kGenerationShift << kIndexBits | index;
  }

  // Runs `load` on the cached fields; true if they belonged to `handle` all the while.
  template <class Load>
  bool read(TB_Handle handle, int32_t kind, Load load) const {
    const uint64_t expected = handle >> kIndexBits << (kGenerationShift - kKindShift) | kind;
    if (state.load(std::memory_order_acquire) >> kKindShift != expected) return false;
    load(*this);
    return state.load(std::memory_order_relaxed) >> kKindShift == expected;
  }

  // A reference. A slot with one is in no free list, and so keeps it in its link.
  Object* object() const { return reinterpret_cast<Object*>(next); }

  std::atomic<uint64_t> state;
  std::atomic<void*> data;
  // The first dims, each plus 1 in 32 bits, once TB_Dim has been asked. 0 where one is not here.
  static constexpr uint32_t kCachedDims = 4;
  std::array<std::atomic<uint64_t>, kCachedDims / 2> dims;
  std::atomic<int64_t> byte_size;
  std::atomic<int64_t> count;
  uint32_t index;
  std::atomic<int16_t> dtype;
  std::atomic<int8_t> rank;
  std::atomic<bool> is_writable;
};
static_assert(sizeof(Slot) == 64);

inline constexpr size_t kSlotsPerChunk = 1024;
inline constexpr size_t kMaxSlots = size_t{1} << Slot::kIndexBits;
TB_HIDDEN extern std::array<std::atomic<Slot*>, kMaxSlots / kSlotsPerChunk> slot_chunks;

inline Slot* find_slot(TB_Handle handle) {
  const size_t index = handle % kMaxSlots;
  Slot* chunk = slot_chunks[index / kSlotsPerChunk].load(std::memory_order_acquire);
  return chunk ? &chunk[index % kSlotsPerChunk] : nullptr;
}

inline bool is_live(TB_Handle handle) {
  const Slot* slot = find_slot(handle);
  return slot && Slot::is_live(slot->state.load(), handle);
}

// Whether this process ever issued the handle.
bool was_issued(TB_Handle handle);

// Returns how many handles are live, having stored as many as fit.
size_t list_live_handles(std::span<TB_Handle> handles);

// A slot set aside before the work of a call, so that giving out its handle cannot fail.
class NewHandle {
 public:
  explicit NewHandle(Thread& thread) : thread_(thread) {
    if (thread.spare_slots.empty()) refill(thread.spare_slots);
    slot_ = static_cast<Slot*>(thread.spare_slots.pop());
  }
  NewHandle(const NewHandle&) = delete;
  NewHandle& operator=(const NewHandle&) = delete;
  ~NewHandle() {
    if (slot_) thread_.spare_slots.push(slot_);
  }

  // Takes over a reference to `object`.
  TB_Handle issue(Object* object, const Summary& summary) noexcept {
    // Released, so that a reader who sees a new field also sees that the old handle is gone.
    constexpr auto release = std::memory_order_release;
    Slot& slot = *std::exchange(slot_, nullptr);
    slot.next = reinterpret_cast<FreeList::Node*>(object);
    slot.data.store(summary.data, release);
    slot.is_writable.store(summary.writable, release);
    for (std::atomic<uint64_t>& pair : slot.dims) pair.store(0, release);
    slot.byte_size.store(summary.byte_size, release);
    slot.count.store(summary.count, release);
    slot.dtype.store(summary.dtype, release);
    slot.rank.store(summary.rank, release);
    const uint64_t state = slot.state.load(std::memory_order_relaxed) |
                           static_cast<uint64_t>(summary.kind) << Slot::kKindShift;
    slot.state.store(state, release);
    thread_.count(Counter::kHandles, 1);
    return slot.handle_in(state);
  }

 private:
  [[gnu::cold]] static void refill(FreeList& spare_slots);

  Thread& thread_;
  Slot* slot_;
};

// Threads take slots from the shared list, and give them back, this many at a time.
inline constexpr size_t kSlotBatch = 32;
[[gnu::cold]] void share_spare_slots(FreeList& spare_slots) noexcept;

// The slot is released and nobody holds it. With no generation left, it is never used again.
inline void recycle(Thread& thread, Slot& slot, uint64_t state) {
  Object* object = slot.object();
  const uint64_t generation = state >> Slot::kGenerationShift;
  if (generation < Slot::kMaxGeneration) {
    slot.state.store((generation + 1) << Slot::kGenerationShift, std::memory_order_relaxed);
    thread.spare_slots.push(&slot);
    if (thread.spare_slots.size() > 2 * kSlotBatch) share_spare_slots(thread.spare_slots);
  }
  if (Slot::kind_in(state) == TB_KIND_TENSOR)
    return static_cast<Tensor*>(object)->unref_tensor(thread);
  object->unref(thread);
}

[[gnu::cold]] bool release_held_handle(Thread& thread, Slot& slot, TB_Handle handle) noexcept;

// False if the handle is not live. Of threads that race, one gets true.
inline bool release_handle(Thread& thread, TB_Handle handle) noexcept {
  Slot* slot = find_slot(handle);
  if (!slot) return false;
  uint64_t state = slot->state.load(std::memory_order_relaxed) & ~(Slot::kPins | Slot::kPeeks);
  if (!Slot::is_live(state, handle)) return false;
  if (!slot->state.compare_exchange_strong(state, state & ~Slot::kKind)) [[unlikely]] {
    return release_held_handle(thread, *slot, handle);
  }
  thread.count(Counter::kHandles, -1);
  recycle(thread, *slot, state);
  return true;
}

// Gives the kind, or 0 if the handle is not live.
[[gnu::cold]] int32_t hold_slowly(Slot& slot, TB_Handle handle, uint64_t unit) noexcept;
[[gnu::cold]] void recycle_after_last_pin(Slot& slot, uint64_t state) noexcept;

inline void unpin(Slot& slot) noexcept {
  const uint64_t state = slot.state.fetch_sub(Slot::kPin, std::memory_order_acq_rel) - Slot::kPin;
  if ((state & (Slot::kKind | Slot::kPins)) == 0) recycle_after_last_pin(slot, state);
}

// Keeps a live handle's object from going. `kUnit` is Slot::kPeek or Slot::kPin.
template <uint64_t kUnit>
class Hold {
 public:
  explicit Hold(TB_Handle handle) noexcept : slot_(find_slot(handle)) {
    if (!slot_) return;
    uint64_t state = slot_->state.load(std::memory_order_relaxed);
    const bool is_held = Slot::is_live(state, handle) && Slot::has_room(state, kUnit) &&
                         slot_->state.compare_exchange_weak(state, state + kUnit);
    kind_ = is_held ? Slot::kind_in(state) : hold_slowly(*slot_, handle, kUnit);
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    if (kind_ == 0) return;
    if constexpr (kUnit == Slot::kPin) {
      unpin(*slot_);
    } else {
      slot_->state.fetch_sub(kUnit, std::memory_order_release);
    }
  }

  // 0 if the handle was not live, and nothing is held.
  int32_t kind() const { return kind_; }
  Object& object() const { return *slot_->object(); }
  Slot& slot() const { return *slot_; }

 private:
  Slot* slot_;
  int32_t kind_ = 0;
};

using Peek = Hold<Slot::kPeek>;
using Pin = Hold<Slot::kPin>;

}  // namespace tb::capi
