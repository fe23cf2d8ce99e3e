// The frames that C functions are written in: guard() and create() for those that return a status,
// peek() and cached() for getters.
#pragma once

#include <cstdint>
#include <type_traits>

#include "capi/internal/arguments.h"
#include "capi/internal/debug.h"
#include "capi/internal/handle_table.h"
#include "core/base/status.h"
#include "core/os/resident.h"
#include "core/port/compiler.h"
#include "core/port/unwind.h"
#include "core/tensor/tensor.h"
#include "tensorbuf/tensorbuf.h"

namespace tb {
class Arena;
class Delegate;
class Fence;
class ReleaseQueue;
class Signal;
class TensorFile;
class Writer;
}  // namespace tb

namespace tb::capi {

// A set of kinds, with a bit for each TB_KIND_*.
using Kinds = uint32_t;
inline constexpr Kinds kAnyKind = ~Kinds{1};
inline constexpr Kinds kStorageOrTensor = 1U << TB_KIND_STORAGE | 1U << TB_KIND_TENSOR;

// clang-format off
template <class T> inline constexpr int32_t kKindOf = 0;
template <> inline constexpr int32_t kKindOf<Storage> = TB_KIND_STORAGE;
template <> inline constexpr int32_t kKindOf<Tensor> = TB_KIND_TENSOR;
template <> inline constexpr int32_t kKindOf<TensorFile> = TB_KIND_FILE;
template <> inline constexpr int32_t kKindOf<Allocator> = TB_KIND_ALLOCATOR;
template <> inline constexpr int32_t kKindOf<ReleaseQueue> = TB_KIND_RELEASE_QUEUE;
template <> inline constexpr int32_t kKindOf<Writer> = TB_KIND_WRITER;
template <> inline constexpr int32_t kKindOf<Arena> = TB_KIND_ARENA;
template <> inline constexpr int32_t kKindOf<Delegate> = TB_KIND_DELEGATE;
template <> inline constexpr int32_t kKindOf<Fence> = TB_KIND_FENCE;
template <> inline constexpr int32_t kKindOf<Signal> = TB_KIND_SIGNAL;
// clang-format on

template <class T>
inline constexpr Kinds kKindsOf = kKindOf<T> == 0 ? kAnyKind : 1U << kKindOf<T>;

inline bool is_among(int32_t kind, Kinds kinds) { return (kinds >> kind & 1) != 0; }

struct Call {
  Thread& thread;
  const char* function;
};

[[noreturn]] void fail_handle(const Call& call, TB_Handle handle, const char* name, Kinds wanted);
[[gnu::cold]] void note_getter_misuse(TB_Handle handle, Kinds wanted,
                                      const char* function) noexcept;
[[gnu::cold]] TB_Status status_of_current_exception(const char* function) noexcept;

// A handle argument, whose object stays while this does.
template <class T>
class Pinned {
 public:
  Pinned(const Call& call, TB_Handle handle, const char* name, Kinds wanted = kKindsOf<T>)
      : pin_(handle) {
    if (!is_among(pin_.kind(), wanted)) fail_handle(call, handle, name, wanted);
  }

  int32_t kind() const { return pin_.kind(); }
  T& operator*() const { return static_cast<T&>(pin_.object()); }
  T* operator->() const { return &**this; }

 private:
  Pin pin_;
};

// The storage of a handle argument that may be a storage or a tensor.
class PinnedMemory {
 public:
  PinnedMemory(const Call& call, TB_Handle handle, const char* name)
      : object_(call, handle, name, kStorageOrTensor) {}

  const Storage& storage() const {
    if (object_.kind() == TB_KIND_STORAGE) return static_cast<const Storage&>(*object_);
    return static_cast<const Tensor&>(*object_).storage();
  }

 private:
  Pinned<Object> object_;
};

// Turns exceptions into statuses, then runs the callbacks that the body deferred.
template <class Body>
TB_Status guard(Body body, const char* function = __builtin_FUNCTION()) {
  Thread* thread = Thread::try_current();
  if (!thread) return new_status(TB_CODE_RESOURCE_EXHAUSTED, {function, ": out of memory"});
  TB_Status status = 0;
  port::catch_all([&] { body(Call{*thread, function}); },
                  [&] { status = status_of_current_exception(function); });
  thread->run_deferred();
  return status;
}

// An object for a new handle, when its kind is known only at run time.
struct AnyObject {
  Ref<Object> object;
  int32_t kind;

  AnyObject(Ref<Object> any, int32_t any_kind) : object(std::move(any)), kind(any_kind) {}
  template <class T>
    requires(kKindOf<T> != 0)
  AnyObject(Ref<T> typed) : object(std::move(typed)), kind(kKindOf<T>) {}
};

inline Summary summarize(const Object& object, int32_t kind) {
  if (kind == TB_KIND_TENSOR) {
    const auto& tensor = static_cast<const Tensor&>(object);
    return {kind,
            tensor.is_contiguous() ? tensor.fixed_data() : nullptr,
            !tensor.is_read_only(),
            tensor.byte_size(),
            tensor.count(),
            static_cast<int16_t>(tensor.type().id),
            static_cast<int8_t>(tensor.rank())};
  }
  if (kind == TB_KIND_STORAGE) {
    const auto& storage = static_cast<const Storage&>(object);
    return {kind, storage.fixed_data(), !storage.is_read_only(), storage.size()};
  }
  return {kind};
}

inline TB_Handle issue(const Call& call, NewHandle& handle, AnyObject made) {
  const Summary summary = summarize(*made.object, made.kind);
  const TB_Handle issued = handle.issue(made.object.release(), summary);
  if (debug::enabled) debug::note_made(issued, call.function);
  return issued;
}

// guard() for a call that gives a handle. Nothing can fail once `make` has returned, so its last
// step may take over the caller's memory.
template <class Make>
TB_Status create(TB_Handle* out, Make make, const char* function = __builtin_FUNCTION()) {
  if (out) *out = 0;
  return guard(
      [&](const Call& call) {
        non_null(out, "out");
        NewHandle handle(call.thread);
        *out = issue(call, handle, make(call));
      },
      function);
}

// What a getter answers for a bad argument.
template <class Answer>
constexpr Answer no_answer() {
  if constexpr (std::is_pointer_v<Answer>) {
    return nullptr;
  } else {
    return -1;
  }
}

// A getter that looks at an object of one of these kinds. `get` is given the Peek, must be quick,
// and takes no reference.
template <class Get>
auto peek_any(TB_Handle handle, Kinds wanted, Get get,
              const char* function = __builtin_FUNCTION()) {
  {
    const Peek held(handle);
    if (is_among(held.kind(), wanted)) return get(held);
  }
  note_getter_misuse(handle, wanted, function);
  return no_answer<std::invoke_result_t<Get, const Peek&>>();
}

// The same for one type, which `get` is given.
template <class T, class Get>
auto peek(TB_Handle handle, Get get, const char* function = __builtin_FUNCTION()) {
  const auto get_typed = [&](const Peek& held) { return get(static_cast<T&>(held.object())); };
  return peek_any(handle, kKindsOf<T>, get_typed, function);
}

// A getter that writes the text that `make` gives, as snprintf does.
template <class T, class Make>
int64_t peek_text(TB_Handle handle, char* out, size_t capacity, Make make,
                  const char* function = __builtin_FUNCTION()) {
  if (!out && capacity > 0) return -1;
  copy_text("", out, capacity);
  if (!port::can_throw()) return -1;
  const auto write = [&](const T& object) {
    const std::string text = make(object);
    copy_text(text, out, capacity);
    return static_cast<int64_t>(text.size());
  };
  try {
    return peek<T>(handle, write, function);
  } catch (const std::bad_alloc&) {
    return -1;
  }
}

// A getter whose answer `load` finds in the slot.
template <class T, class Load>
auto cached_by(TB_Handle handle, Load load, const char* function) {
  std::invoke_result_t<Load, const Slot&> value{};
  const Slot* slot = find_slot(handle);
  if (slot && slot->read(handle, kKindOf<T>, [&](const Slot& same) { value = load(same); }))
      [[likely]] {
    return value;
  }
  note_getter_misuse(handle, kKindsOf<T>, function);
  return no_answer<decltype(value)>();
}

// The same for one field.
template <class T, class Field>
Field cached(TB_Handle handle, std::atomic<Field> Slot::* field,
             const char* function = __builtin_FUNCTION()) {
  return cached_by<T>(
      handle, [=](const Slot& slot) { return (slot.*field).load(std::memory_order_acquire); },
      function);
}

}  // namespace tb::capi
