// Tying handles to JavaScript's objects, and reaching bytes by their address.
#include <algorithm>
#include <list>
#include <memory>
#include <utility>

#include "addon.h"

namespace tensorbuf::node {
namespace {

// Node runs finalizers only between turns of its event loop. So that a long loop frees what it
// drops, each handle is also released once a sweep finds its weak reference empty.
struct Owner;
using Owners = std::list<Owner*>;

// Each thread has one. Its objects may be finalized after it, and so share it.
struct Instance {
  Owners owners;
  int64_t bytes_since_sweep = 0;
};

struct Owner {
  // Gives the handle up, and tells the collector that its bytes are gone.
  TB_Handle detach(napi_env env) {
    int64_t total = 0;
    if (bytes > 0) napi_adjust_external_memory(env, -std::exchange(bytes, 0), &total);
    if (instance) std::exchange(instance, nullptr)->owners.erase(place);
    return std::exchange(handle, 0);
  }

  TB_Handle handle = 0;
  int64_t bytes = 0;
  napi_ref object = nullptr;
  std::shared_ptr<Instance> instance;  // while it is listed there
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
  if (instance.bytes_since_sweep < 1024 * std::ssize(instance.owners)) return;
  instance.bytes_since_sweep = 0;
  for (auto next = instance.owners.begin(); next != instance.owners.end();) {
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
  // V8 aborts at an unlikely size.
  owner.bytes = std::clamp<int64_t>(bytes, 0, int64_t{1} << 40);
  if (bytes > 0) napi_adjust_external_memory(env, owner.bytes, &total);
  if (void* data = nullptr; napi_get_instance_data(env, &data) == napi_ok) {
    owner.instance = *static_cast<std::shared_ptr<Instance>*>(data);
    owner.place = owner.instance->owners.insert(owner.instance->owners.end(), &owner);
    sweep(env, *owner.instance, owner.bytes);
  }
  return nullptr;
}

napi_value disown(napi_env env, napi_callback_info info) {
  if (void* owner = nullptr; napi_unwrap(env, arguments_of<1>(env, info)[0], &owner) == napi_ok)
    static_cast<Owner*>(owner)->detach(env);
  return nullptr;
}

napi_value own_buffer(napi_env env, napi_callback_info info) {
  const auto [object, address] = arguments_of<2>(env, info);
  const napi_finalize destroy = [](napi_env, void* data, void*) {
    tb.DeleteBuffer(static_cast<TB_Buffer*>(data));
  };
  if (void* buffer = nullptr; read_pointer(env, address, buffer))
    napi_wrap(env, object, buffer, destroy, nullptr, nullptr);
  return nullptr;
}

// An ArrayBuffer's hold on a tensor.
//
// As a thread ends, Node detaches and finalizes its buffers, newest first, even one whose bytes
// JavaScript has since moved to another thread. So each has a newer, empty companion, whose
// finalizer sees whether the bytes have moved. Those are never freed.
struct Loan {
  TB_Handle handle;
  int64_t size;
  napi_ref buffer = nullptr, companion = nullptr;
};

using SharedLoan = std::shared_ptr<Loan>;

void check_loan(napi_env env, void* /*bytes*/, void* hint) {
  const SharedLoan loan = *std::unique_ptr<SharedLoan>(static_cast<SharedLoan*>(hint));
  napi_value buffer = nullptr;
  bool has_moved = true;
  if (loan->buffer) napi_get_reference_value(env, loan->buffer, &buffer);
  if (buffer) napi_is_detached_arraybuffer(env, buffer, &has_moved);
  if (has_moved) loan->handle = 0;
}

void end_loan(napi_env env, void* /*bytes*/, void* hint) {
  const SharedLoan loan = *std::unique_ptr<SharedLoan>(static_cast<SharedLoan*>(hint));
  int64_t total = 0;
  for (napi_ref* reference : {&loan->buffer, &loan->companion}) {
    if (*reference) napi_delete_reference(env, std::exchange(*reference, nullptr));
  }
  napi_adjust_external_memory(env, -loan->size, &total);
  tb.Release(loan->handle);
}

napi_value lend(napi_env env, napi_callback_info info) {
  const auto [handle_value, address, size_value] = arguments_of<3>(env, info);
  int64_t handle = 0, size = 0, total = 0;
  void* data = nullptr;
  if (!read_integer(env, handle_value, handle) || !read_pointer(env, address, data) ||
      !read_integer(env, size_value, size)) {
    return nullptr;
  }
  napi_adjust_external_memory(env, size, &total);
  const auto loan = std::make_shared<Loan>(Loan{static_cast<TB_Handle>(handle), size});
  napi_value buffer = nullptr, companion = nullptr;
  // Node ends the loan even if it refuses the size.
  if (napi_create_external_arraybuffer(env, data, size, end_loan, new SharedLoan(loan), &buffer) !=
      napi_ok)
    return nullptr;
  napi_create_reference(env, buffer, 0, &loan->buffer);
  napi_create_external_arraybuffer(env, loan.get(), 0, check_loan, new SharedLoan(loan),
                                   &companion);
  napi_create_reference(env, companion, 1, &loan->companion);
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
  define(env, exports, "ownBuffer", own_buffer);
  define(env, exports, "lend", lend);
  define(env, exports, "copyBytes", copy_bytes);
  define(env, exports, "addressOf", address_of);
}

}  // namespace tensorbuf::node
