// Calling JavaScript when a fence is done, with no thread that waits.
#include <memory>
#include <mutex>
#include <utility>

#include "addon.h"

namespace tensorbuf::node {
namespace {

// The fence may end on any thread, even after a worker's JavaScript has.
struct Watch {
  void end(bool should_call) {
    const std::lock_guard lock(mutex);
    napi_threadsafe_function ended = std::exchange(function, nullptr);
    // A function that is closing has already let go of this thread.
    if (!ended || (should_call &&
                   napi_call_threadsafe_function(ended, nullptr, napi_tsfn_nonblocking) != napi_ok))
      return;
    napi_release_threadsafe_function(ended, napi_tsfn_release);
  }

  std::mutex mutex;
  napi_threadsafe_function function = nullptr;
};

using Shared = std::shared_ptr<Watch>;

std::unique_ptr<Shared> take(void* data) {
  return std::unique_ptr<Shared>(static_cast<Shared*>(data));
}

void forget_function(napi_env /*env*/, void* data, void* /*hint*/) {
  const Shared watch = *take(data);
  const std::lock_guard lock(watch->mutex);
  watch->function = nullptr;
}

napi_value watch_fence(napi_env env, napi_callback_info info) {
  const auto [fence_value, callback] = arguments_of<2>(env, info);
  const auto watch = std::make_shared<Watch>();
  int64_t fence = 0;
  napi_value name = nullptr, token = nullptr;
  auto for_function = std::make_unique<Shared>(watch);
  if (!read_integer(env, fence_value, fence) ||
      napi_create_string_utf8(env, "tensorbuf", NAPI_AUTO_LENGTH, &name) != napi_ok ||
      napi_create_threadsafe_function(env, callback, nullptr, name, 0, 1, for_function.get(),
                                      forget_function, nullptr, nullptr,
                                      &watch->function) != napi_ok) {
    return nullptr;
  }
  [[maybe_unused]] const Shared* given_to_node = for_function.release();
  const auto done = [](TB_Status /*result*/, void* data) { (*take(data))->end(true); };
  auto* const for_fence = new Shared(watch);
  if (tb.OnFenceDone(fence, done, for_fence, 0) != 0) done(0, for_fence);
  napi_create_external(
      env, new Shared(watch), [](napi_env, void* data, void*) { take(data); }, nullptr, &token);
  return token;
}

napi_value unwatch(napi_env env, napi_callback_info info) {
  if (void* data = nullptr;
      napi_get_value_external(env, arguments_of<1>(env, info)[0], &data) == napi_ok)
    (*static_cast<Shared*>(data))->end(false);
  return nullptr;
}

}  // namespace

void define_watching(napi_env env, napi_value exports) {
  define(env, exports, "watchFence", watch_fence);
  define(env, exports, "unwatch", unwatch);
}

}  // namespace tensorbuf::node
