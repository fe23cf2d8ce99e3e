// Second handles to an object, and numbers that are no handle to use.
#include <string_view>

#include "tests/model/operations.h"
#include "tests/model/refusals.h"

namespace model {
namespace {

void retain(World& world, const Held<Object>& held) {
  world.add(make(TB_Retain, held.handle), held.object);
}

template <class T>
void retain_read_only(World& world, const Held<T>& held) {
  const auto restricted = std::make_shared<T>(*held);
  restricted->range.is_read_only = true;
  world.add(make(TB_RetainReadOnly, held.handle), restricted);
}

void describe(World& /*world*/, const Held<Object>& held) {
  char text[16];
  const int64_t length = TB_Describe(held.handle, text, sizeof text);
  check(length > 0);
  check_equal(std::ssize(std::string_view(text)), length < 16 ? length : 15);
}

void compare_roots(World& world, const Held<Tensor>& tensor, const Held<Storage>& storage) {
  check_equal(TB_SharesRoot(tensor.handle, storage.handle),
              tensor->range.root == storage->range.root);
  const Held<Tensor> other = world.pick<Tensor>();
  check_equal(TB_SharesRoot(tensor.handle, other.handle), tensor->range.root == other->range.root);
}

void release_again(World& world) {
  const TB_Handle handle = world.released_handle();
  if (handle == 0) return world.skip();
  expect(TB_Release(handle), kInvalid);
}

void use_released(World& world) {
  const TB_Handle handle = world.released_handle();
  if (handle == 0) return world.skip();
  refuse_dead_handle(world.choices, handle);
}

// The low bits name a slot that this world holds, so the forgery is no other thread's handle.
void use_forged(World& world, const Held<Object>& held) {
  const TB_Handle forged = held.handle ^ TB_Handle { 1 } << world.choices.between(32, 63);
  refuse_dead_handle(world.choices, forged == 0 ? 1 : forged);
}

void use_truncated(World& world, const Held<Object>& held) {
  refuse_dead_handle(world.choices, truncated(held.handle));
}

void use_wrong_kind(World& world, const Held<Object>& held) {
  refuse_wrong_kind(world.choices, held.handle, held->kind);
}

void retain_to_null(World& /*world*/, const Held<Object>& held) {
  expect(TB_Retain(held.handle, nullptr), kInvalid);
}

constexpr Operation kOperations[] = {
    use<retain>("retain", 6),
    use<retain_read_only<Tensor>>("retain a tensor read-only", 1),
    use<retain_read_only<Storage>>("retain a storage read-only", 1),
    use<describe>("describe", 1),
    use<compare_roots>("compare roots", 2),
    misuse<release_again>("release twice", 4),
    misuse<use_released>("use a released handle", 6),
    misuse<use_forged>("use a forged handle", 4),
    misuse<use_truncated>("use a truncated handle", 3),
    misuse<use_wrong_kind>("use a handle of the wrong kind", 5),
    misuse<retain_to_null>("retain with a NULL out", 1),
};

}  // namespace

const Operations kHandles = kOperations;

}  // namespace model
