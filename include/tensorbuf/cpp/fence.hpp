// Fences and their signals.
#ifndef TENSORBUF_CPP_FENCE_HPP_
#define TENSORBUF_CPP_FENCE_HPP_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "tensorbuf/cpp/owner.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

class Fence : public detail::Handle<Fence, TB_KIND_FENCE> {
 public:
  Fence() noexcept {}

  bool is_done() const noexcept { return TB_FenceIsDone(handle()) == 1; }
  /// Throws the fence's error, or TB_CODE_DEADLINE_EXCEEDED.
  void wait(int64_t timeout_ns = -1) const { check(TB_WaitForFence(handle(), timeout_ns)); }
  int descriptor() const { return detail::poll_descriptor(handle()); }

  /// Calls `callback(TB_Status)` once the fence is done, and then destroys it. It must not throw.
  template <class Callback>
  TENSORBUF_IN_CALLERS_MODULE void on_done(Callback callback, uint32_t flags = 0) const {
    auto owned = std::make_unique<Callback>(std::move(callback));
    const auto run = [](TB_Status result, void* arg) {
      (*std::unique_ptr<Callback>(static_cast<Callback*>(arg)))(result);
    };
    check(TB_OnFenceDone(handle(), run, owned.get(), flags));
    [[maybe_unused]] const auto* given_to_the_library = owned.release();
  }
};

class Signal : public detail::Handle<Signal, TB_KIND_SIGNAL> {
 public:
  Signal() noexcept {}

  void succeed() const { check(TB_SignalFence(handle(), 0)); }
  void fail(const Error& error) const {
    check(TB_SignalFence(handle(), TB_NewStatus(error.code(), error.what())));
  }
};

/// A pending fence, and the signal that ends it.
inline std::pair<Signal, Fence> new_fence() {
  TB_Signal signal = 0;
  TB_Fence fence = 0;
  check(TB_NewFence(&signal, &fence));
  return {Signal::adopt(signal), Fence::adopt(fence)};
}

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
