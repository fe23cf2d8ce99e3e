// The getters that give a pointer to a storage's or a tensor's bytes.
#pragma once

#include "capi/internal/call.h"
#include "core/devices/readiness.h"

namespace tb::capi {

inline void* data_if_ready(const Storage& storage, bool writes) {
  if (writes && storage.is_read_only()) return nullptr;
  return host_is_ready(storage, writes) ? storage.data() : nullptr;
}

inline void* data_if_ready(const Tensor& tensor, bool writes) {
  if ((writes && tensor.is_read_only()) || !tensor.is_contiguous()) return nullptr;
  return host_is_ready(tensor.storage(), writes) ? tensor.data() : nullptr;
}

template <class T>
[[gnu::cold, gnu::noinline]] void* ask_for_data(TB_Handle handle, bool writes,
                                                const char* function) {
  return peek<T>(handle, [&](const T& held) { return data_if_ready(held, writes); }, function);
}

// A slot cannot know when its root turns stale or pending, and may not look without holding the
// object. So its pointer is trusted only while no root in the process is in such a state.
template <class T, bool kWrites>
void* ready_data(TB_Handle handle, const char* function = __builtin_FUNCTION()) {
  if (Tracker::any_needs_asking()) return ask_for_data<T>(handle, kWrites, function);
  const auto load = [](const Slot& slot) {
    return kWrites && !slot.is_writable.load(std::memory_order_acquire)
               ? nullptr
               : slot.data.load(std::memory_order_acquire);
  };
  return cached_by<T>(handle, load, function);
}

}  // namespace tb::capi
