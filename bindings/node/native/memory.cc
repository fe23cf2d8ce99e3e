// Tying handles to JavaScript's objects, and reaching bytes by their address.
#include <list>
#include <memory>
#include <utility>

#include "addon.h"

namespace tensorbuf::node {
namespace {

// Node runs finalizers only between turns of its event loop. So that a long loop frees what it
// drops, each large handle is also released once its weak reference is seen to be empty.
constexpr int64_t kLargeBytes = int64_t{1} << 16;

struct Owner;
using Owners = std::list<Owner*>;

// Each thread has one. Its objects may be finalized after it, and so share it.
struct Instance {
  Owners large;
  int64_t bytes_since_sweep = 0;
};

struct Owner {
  // Gives the handle up, and tells the collector that its bytes are gone.
  TB_Handle detach(napi_env env) {
    int64_t total = 0;
    if (bytes > 0) napi_adjust_external_memory(env, -std::exchange(bytes, 0), &total);
    if (instance) std::exchange(instance, nullptr)->large.erase(place);
    return std::exchange(handle, 0);
  }

  TB_Handle handle = 0;
  int64_t bytes = 0;
  napi_ref object = nullptr;
  std::shared_ptr<Instance> instance;  // if it is large
  Owners::iterator place;
};

void finalize_owner(napi_env env, void* data, void* /*hint*/) {
  const std::unique_ptr<Owner> owner(static_cast<Owner*>(data));
  tb.Release(owner->detach(env));
  napi_delete_reference(env, owner->object);
}

// It runs once the new bytes outweigh the list, so that its cost stays in proportion.
void sweep(napi_env env, Instance& instance, int64_t new_bytes) {
  instance.bytes_since_sweep += new_bytes;
  if (instance.bytes_since_sweep < kLargeBytes * std::ssize(instance.large)) return;
  instance.bytes_since_sweep = 0;
  for (auto next = instance.large.begin(); next != instance.large.end();) {
    Owner& owner = **next++;
    napi_value object = nullptr;
    if (napi_get_reference_value(env, owner.object, &object) == napi_ok && !object)
      tb.Release(owner.detach(env));
  }
}

napi_value own(napi_env env, napi_callback_info info) {
  const auto [object, handle_value, bytes_value] = arguments_of<3>(env, info);
  int64_t handle = 0, bytes = 0, total = 0;
  if (!read_integer(env, handle_value, handle) || !read_integer(env, bytes_value, bytes))
    return nullptr;
  auto made = std::make_unique<Owner>();
  if (napi_wrap(env, object, made.get(), finalize_owner, nullptr, &made->object) != napi_ok)
    return nullptr;
  Owner& owner = *made.release();
  owner.handle = handle;
  owner.bytes = bytes;
  if (bytes > 0) napi_adjust_external_memory(env, bytes, &total);
  if (void* data = nullptr; bytes >= kLargeBytes && napi_get_instance_data(env, &data) == napi_ok) {
    owner.instance = *static_cast<std::shared_ptr<Instance>*>(data);
    owner.place = owner.instance->large.insert(owner.instance->large.end(), &owner);
    sweep(env, *owner.instance, bytes);
  }
  return nullptr;
}

napi_value disown(napi_env env, napi_callback_info info) {
  if (void* owner = nullptr; napi_unwrap(env, arguments_of<1>(env, info)[0], &owner) == napi_ok)
    static_cast<Owner*>(owner)->detach(env);
  return nullptr;
}

napi_value lend(napi_env env, napi_callback_info info) {
  const auto [handle_value, address, size_value] = arguments_of<3>(env, info);
  int64_t handle = 0, size = 0, total = 0;
  void* data = nullptr;
  if (!read_integer(env, handle_value, handle) || !read_pointer(env, address, data) ||
      !read_integer(env, size_value, size)) {
    return nullptr;
  }
  // It may run even if the call below fails.
  const napi_finalize release = [](napi_env own_env, void* /*data*/, void* hint) {
    const auto held = reinterpret_cast<uintptr_t>(hint);
    int64_t rest = 0;
    if (const int64_t bytes = tb.TensorByteSize(held); bytes > 0)
      napi_adjust_external_memory(own_env, -bytes, &rest);
    tb.Release(held);
  };
  napi_adjust_external_memory(env, size, &total);
  napi_value buffer = nullptr;
  void* const hint = reinterpret_cast<void*>(handle);
  if (napi_create_external_arraybuffer(env, data, size, release, hint, &buffer) != napi_ok)
    release(env, data, hint);
  return buffer;
}

napi_value copy_bytes(napi_env env, napi_callback_info info) {
  const auto [address, size_value] = arguments_of<2>(env, info);
  void* data = nullptr;
  int64_t size = 0;
  napi_value copy = nullptr;
  if (read_pointer(env, address, data) && read_integer(env, size_value, size))
    napi_create_buffer_copy(env, size, data, nullptr, &copy);
  return copy;
}

napi_value address_of(napi_env env, napi_callback_info info) {
  void* data = nullptr;
  napi_value address = nullptr;
  if (read_pointer(env, arguments_of<1>(env, info)[0], data))
    napi_create_bigint_uint64(env, reinterpret_cast<uintptr_t>(data), &address);
  return address;
}

}  // namespace

void define_memory(napi_env env, napi_value exports) {
  using Shared = std::shared_ptr<Instance>;
  const napi_finalize drop = [](napi_env, void* data, void*) { delete static_cast<Shared*>(data); };
  napi_set_instance_data(env, new Shared(std::make_shared<Instance>()), drop, nullptr);
  define(env, exports, "own", own);
  define(env, exports, "disown", disown);
  define(env, exports, "lend", lend);
  define(env, exports, "copyBytes", copy_bytes);
  define(env, exports, "addressOf", address_of);
}

}  // namespace tensorbuf::node
