// Memory that the library allocates: by default, from callbacks, from pools and in arenas.
#include <algorithm>
#include <cstdlib>

#include "tests/model/ledger.h"
#include "tests/model/operations.h"
#include "tests/system.h"

namespace model {
namespace {

struct Allocator : Object {
  explicit Allocator(bool callbacks) : Object(TB_KIND_ALLOCATOR), has_callbacks(callbacks) {}
  ~Allocator() override {
    if (has_callbacks) note_due({"destroy", this});
  }

  bool has_callbacks;
  int32_t result = kOk;
};

struct Arena : Object {
  Arena() : Object(TB_KIND_ARENA) {}
  void verify(TB_Handle handle) const override {
    for (int64_t i = 0; i < std::ssize(parts); ++i) {
      check_equal(TB_ArenaOffset(handle, i), parts[i]->start);
    }
  }

  std::vector<std::shared_ptr<Root>> parts;
};

void new_allocator(World& world) {
  const auto allocator = std::make_shared<Allocator>(true);
  if (world.choices.one_in(8)) allocator->result = TB_CODE_UNAVAILABLE;
  const TB_AllocatorSpec spec{
      .struct_size = sizeof spec,
      .name = "model",
      .allocate = [](size_t size, size_t alignment, void* arg, void** data, size_t*) -> TB_Status {
        const int32_t result = static_cast<Allocator*>(arg)->result;
        if (result == kOk) *data = test::allocate_aligned(size, alignment);
        return result;
      },
      .deallocate =
          [](void* data, size_t size, size_t, void*) {
            note_ran({"deallocate", data, static_cast<int64_t>(size)});
            test::free_aligned(data);
          },
      .destroy = [](void* arg) { note_ran({"destroy", arg}); },
      .arg = allocator.get()};
  world.add(make(TB_NewAllocator, &spec, 0), allocator);
}

void new_pool(World& world) {
  world.add(make(TB_NewPoolAllocator, world.choices.among({4096, 256, 0})),
            std::make_shared<Allocator>(false));
}

// The arguments that every allocating call shares.
struct Allocation {
  Allocation(World& world, uint32_t allowed_flags)
      : allocator(world.choices.one_in(2) ? world.pick<Allocator>() : Held<Allocator>()),
        alignment(world.choices.among({0, 0, 8, 256})) {
    flags = world.choices.among<uint32_t>({0, 0, 0, TB_MEMORY_ZEROED, TB_MEMORY_ZEROED,
                                           TB_MEMORY_ZEROED | TB_MEMORY_READ_ONLY}) &
            allowed_flags;
  }

  int32_t code() const { return allocator ? allocator->result : kOk; }

  std::shared_ptr<Root> root(Choices& choices, const void* data, int64_t size) const {
    check(alignment == 0 || reinterpret_cast<uintptr_t>(data) % alignment == 0);
    auto result = allocated_root(data, size, flags);
    if ((flags & TB_MEMORY_ZEROED) == 0) result->memory->scribble(choices, 0, size);
    if (allocator && allocator->has_callbacks) {
      result->when_gone = [owner = allocator.object, data, size] {
        note_due({"deallocate", data, std::max<int64_t>(size, 1)});
      };
    }
    return result;
  }

  Held<Allocator> allocator;
  size_t alignment;
  uint32_t flags;
};

void allocate_tensor(World& world) {
  const Type& type = any_type(world.choices);
  const Dims dims = any_dims(world.choices);
  const Made made = make(TB_AllocateTensor, type.id, dims.data(), rank_of(dims));
  const auto root = allocated_root(TB_TensorData(made.handle), count_of(dims) * type.size);
  root->memory->scribble(world.choices, 0, root->size);
  world.add(made, std::make_shared<Tensor>(whole(root), type, dims));
}

void allocate_from_spec(World& world) {
  const Type& type = any_type(world.choices);
  const Dims dims = any_dims(world.choices);
  const Allocation allocation(world, TB_MEMORY_ZEROED | TB_MEMORY_READ_ONLY);
  const TB_TensorSpec spec{.struct_size = sizeof spec,
                           .dtype = type.id,
                           .rank = rank_of(dims),
                           .dims = dims.data(),
                           .name = "allocated",
                           .allocator = allocation.allocator.handle,
                           .alignment = allocation.alignment,
                           .flags = allocation.flags};
  const Made made = make(TB_NewTensorFromSpec, &spec, 0);
  if (!expect(made, allocation.code())) return;
  const auto root =
      allocation.root(world.choices, TB_TensorData(made.handle), count_of(dims) * type.size);
  const auto tensor = std::make_shared<Tensor>(whole(root, allocation.flags), type, dims);
  tensor->name = spec.name;
  world.add(made, tensor);
}

void allocate_storage(World& world) {
  const int64_t size = world.choices.among({64, 96, 200, 24, 1, 0, 600});
  const Allocation allocation(world, TB_MEMORY_ZEROED | TB_MEMORY_READ_ONLY);
  const Made made = make(TB_AllocateStorage, size, allocation.alignment,
                         allocation.allocator.handle, allocation.flags);
  if (!expect(made, allocation.code())) return;
  const auto root = allocation.root(world.choices, TB_StorageData(made.handle), size);
  world.add(made, std::make_shared<Storage>(whole(root, allocation.flags)));
}

Made part_tensor(TB_Arena arena, int64_t index, int32_t dtype, int64_t count) {
  const TB_TensorSpec spec{.struct_size = sizeof spec, .dtype = dtype, .rank = 1, .dims = &count};
  return make(TB_NewArenaTensor, arena, index, &spec);
}

bool may_overlap(const TB_ArenaRequest& first, const TB_ArenaRequest& second) {
  return (first.flags | second.flags) == 0 &&
         (first.last_use < second.first_use || second.last_use < first.first_use);
}

void new_arena(World& world) {
  Choices& choices = world.choices;
  Allocation allocation(world, TB_MEMORY_ZEROED);
  allocation.alignment = 0;
  std::vector<TB_ArenaRequest> requests(choices.between(1, 4));
  for (TB_ArenaRequest& request : requests) {
    request.size = choices.between(1, 80);
    request.alignment = choices.among({0, 8});
    request.first_use = choices.below(4);
    request.last_use = request.first_use + choices.below(2);
    request.flags = choices.maybe(TB_ARENA_PERSISTENT);
  }
  const Made made = make(TB_NewArena, requests.data(), requests.size(), allocation.allocator.handle,
                         allocation.flags);
  if (!expect(made, allocation.code())) return;

  const Temporary first(part_tensor(made.handle, 0, TB_UINT8, 1));
  const auto* data = static_cast<const uint8_t*>(TB_TensorData(*first));
  const auto block =
      allocation.root(choices, data - TB_ArenaOffset(made.handle, 0), TB_ArenaSize(made.handle));
  const auto arena = std::make_shared<Arena>();
  for (const TB_ArenaRequest& request : requests) {
    const int64_t start = TB_ArenaOffset(made.handle, std::ssize(arena->parts));
    const auto size = static_cast<int64_t>(request.size);
    check(start >= 0 && start + size <= block->size && start % (request.alignment ? 8 : 64) == 0);
    for (size_t i = 0; i < arena->parts.size(); ++i) {
      const Root& other = *arena->parts[i];
      check(may_overlap(request, requests[i]) || start >= other.start + other.size ||
            other.start >= start + size);
    }
    const int32_t type = request.flags ? TB_ALLOCATION_ARENA_PERSISTENT : TB_ALLOCATION_ARENA;
    arena->parts.push_back(new_root(block->memory, start, size, type));
    arena->parts.back()->when_gone = [block] {};
  }
  world.add(made, arena);
}

void arena_tensor(World& world, const Held<Arena>& arena) {
  const int32_t index = world.choices.below(std::ssize(arena->parts));
  const auto& part = arena->parts[index];
  const Type& type = any_type(world.choices);
  const int64_t count = part->size / type.size;
  world.add(part_tensor(arena.handle, index, type.id, count),
            std::make_shared<Tensor>(whole(part), type, Dims{count}));
}

void leave_arena(World& world, const Held<Arena>& arena) {
  const int64_t index = world.choices.among<int64_t>({0, -1, std::ssize(arena->parts)});
  expect(part_tensor(arena.handle, index, TB_UINT8, arena->parts[0]->size + 1), kOutOfRange);
}

void allocate_bad_shape(World& world) {
  const int64_t dims[] = {2, world.choices.among<int64_t>({-1, INT64_MIN, INT64_MAX})};
  switch (world.choices.below(4)) {
    case 0:
      expect(make(TB_AllocateTensor, TB_INT32, dims, 2), kInvalid);
      break;
    case 1:
      expect(make(TB_AllocateTensor, TB_INT32, dims, world.choices.among({-1, TB_MAX_RANK + 1})),
             kInvalid);
      break;
    case 2:
      expect(make(TB_AllocateTensor, TB_INT32, nullptr, 1), kInvalid);
      break;
    default:
      expect(make(TB_AllocateTensor, world.choices.among({0, -1, 999}), dims, 1), kInvalid);
  }
}

void allocate_with_bad_options(World& world) {
  const TB_Allocator allocator = world.pick<Allocator>().handle;
  const bool has_bad_flag = world.choices.one_in(2);
  expect(make(TB_AllocateStorage, 8, has_bad_flag ? 0 : 48, allocator,
              has_bad_flag ? kUnknownFlag : 0),
         kInvalid);
}

constexpr Operation kOperations[] = {
    use<allocate_tensor>("allocate a tensor", 6),
    use<allocate_from_spec>("allocate from a spec", 4),
    use<allocate_storage>("allocate a storage", 3),
    use<new_allocator>("make an allocator", 2),
    use<new_pool>("make a pool", 1),
    use<new_arena>("make an arena", 1),
    use<arena_tensor>("take a tensor from an arena", 6),
    misuse<leave_arena>("ask an arena for what it lacks", 1),
    misuse<allocate_bad_shape>("allocate with bad dims or type", 2),
    misuse<allocate_with_bad_options>("allocate with a bad flag or alignment", 1),
};

}  // namespace

const Operations kAllocating = kOperations;

}  // namespace model
