#include "tensorbuf/accounting.h"

#include <algorithm>
#include <atomic>

#include "capi/internal/call.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT int64_t TB_LiveHandleCount() { return Thread::total(Counter::kHandles); }

TB_EXPORT TB_Status TB_GetMemoryStats(TB_MemoryStats* stats) {
  return guard([&](const Call& /*call*/) {
    TB_MemoryStats now{};
    now.live_handles = Thread::total(Counter::kHandles);
    now.live_storages = Thread::total(Counter::kStorages);
    now.allocated_bytes = Thread::total(Counter::kAllocatedBytes);
    now.peak_allocated_bytes = Thread::peak_allocated_bytes();
    now.wrapped_bytes = Thread::total(Counter::kWrappedBytes);
    now.mapped_bytes = Thread::total(Counter::kMappedBytes);
    write_struct(stats, "stats", now);
  });
}

TB_EXPORT TB_Status TB_ListLiveHandles(TB_Handle* handles, size_t capacity, size_t* count) {
  if (count) *count = 0;
  return guard([&](const Call& /*call*/) {
    non_null(count, "count");
    *count = list_live_handles(array_argument(handles, capacity, "handles"));
  });
}

TB_EXPORT int32_t TB_ShouldCollectGarbage() {
  constexpr int64_t kLeastGrowth = int64_t{256} << 20;
  static constinit std::atomic<int64_t> least{0};
  const int64_t now = Thread::rough_allocated_bytes();
  int64_t low = least.load(std::memory_order_relaxed);
  const bool is_due = now - low >= std::max(low, kLeastGrowth);
  return (is_due || now < low) && least.compare_exchange_strong(low, now) && is_due ? 1 : 0;
}
