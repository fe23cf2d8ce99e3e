#include "tests/model/races.h"

#include <algorithm>

#include "tests/capi/foreign.h"
#include "tests/model/loans.h"
#include "tests/model/refusals.h"

namespace model {
namespace {

TB_TensorSpec matrix_spec(TB_Allocator allocator = 0) {
  return {.struct_size = sizeof(TB_TensorSpec),
          .dtype = TB_UINT8,
          .rank = 2,
          .dims = kDims,
          .allocator = allocator};
}

// Puts what a call made from `source` on a shelf, unless it lost the race.
void put_from(Choices& choices, Shelf& shelf, Made made, Seen source,
              Where where = Where::current()) {
  if (survived(made.status, {source}, where)) shelf.put(choices, made);
}

void wrap(Stock& stock, Choices& choices) { stock.tensors.put(choices, new_tensor(choices)); }

void wrap_queued(Stock& stock, Choices& choices) {
  uint8_t* data = lend_content(choices);
  stock.storages.put(choices, make(TB_NewQueuedStorage, data, kSize, stock.queue,
                                   reinterpret_cast<uintptr_t>(data), 0));
}

void drain(Stock& stock, Choices& /*choices*/) { stock.drain(); }

// The tensor is shelved before it is written, so that only the fence holds readers back.
void allocate_and_fill(Stock& stock, Choices& choices) {
  const Seen allocator = stock.allocators.look(choices);
  const TB_TensorSpec spec = matrix_spec(allocator.handle);
  const Made tensor = make(TB_NewTensorFromSpec, &spec, 0);
  if (!survived(tensor.status, {allocator})) return;
  TB_Signal signal = 0;
  const Temporary fence(make(TB_NewFence, &signal));
  const Temporary view(make(TB_TensorAttachFence, tensor.handle, *fence, TB_ACCESS_OVERWRITE));
  stock.tensors.put(choices, tensor);
  expect(TB_TensorWrite(*view, any_content(choices).data(), kSize));
  expect(TB_SignalFence(signal, 0));
  expect(TB_Release(signal));
}

void take_from_arena(Stock& stock, Choices& choices) {
  const Seen arena = stock.arenas.look(choices);
  const TB_TensorSpec spec = matrix_spec();
  put_from(choices, stock.tensors, make(TB_NewArenaTensor, arena.handle, 0, &spec), arena);
}

// Whoever reads it first fetches it.
void make_stale_storage(Stock& stock, Choices& choices) {
  const Seen delegate = stock.delegates.look(choices);
  uint8_t* buffer = lend_content(choices);
  const Made made =
      make(TB_NewDelegateStorage, delegate.handle, reinterpret_cast<intptr_t>(buffer), kSize, 0, 0);
  if (made.status != 0) loans::take_back(buffer);
  put_from(choices, stock.storages, made, delegate);
}

void replace_source(Stock& stock, Choices& choices) {
  const Seen allocator = stock.allocators.look(choices);
  switch (choices.below(3)) {
    case 0:
      return stock.allocators.put(choices, new_allocator(choices));
    case 1:
      return put_from(choices, stock.arenas, new_arena(allocator.handle), allocator);
    default:
      return stock.delegates.put(choices, new_delegate());
  }
}

void retain(Stock& stock, Choices& choices) {
  Shelf& shelf = choices.one_in(2) ? stock.tensors : stock.any_shelf(choices);
  const Seen seen = shelf.look(choices);
  put_from(choices, shelf, make(TB_Retain, seen.handle), seen);
}

Made any_view(Choices& choices, TB_Tensor tensor) {
  switch (choices.below(4)) {
    case 0:
      return make(TB_Transpose, tensor, nullptr, 0);
    case 1:
      return make(TB_Slice, tensor, 0, 0, 1, 1);
    case 2:
      return make(TB_RetainReadOnly, tensor);
    default:
      return make(TB_CloneTensor, tensor, 0, 0);
  }
}

void view_or_clone(Stock& stock, Choices& choices) {
  const Seen tensor = stock.tensors.look(choices);
  put_from(choices, stock.tensors, any_view(choices, tensor.handle), tensor);
}

void take_storage(Stock& stock, Choices& choices) {
  const Seen tensor = stock.tensors.look(choices);
  put_from(choices, stock.storages, make(TB_TensorStorage, tensor.handle), tensor);
}

void lay_over_storage(Stock& stock, Choices& choices) {
  const Seen storage = stock.storages.look(choices);
  const int64_t size = TB_StorageSize(storage.handle);
  if (size < 0) return check(storage.is_gone());
  const TB_TensorSpec spec{.struct_size = sizeof spec, .dtype = TB_UINT8, .rank = 1, .dims = &size};
  put_from(choices, stock.tensors, make(TB_NewTensorFromSpec, &spec, storage.handle), storage);
}

// A getter tells the truth about its handle or refuses it, and never answers for another.
void read(Stock& stock, Choices& choices) {
  const Seen tensor = stock.tensors.look(choices);
  const int64_t size = TB_TensorByteSize(tensor.handle);
  const int64_t rows = TB_Dim(tensor.handle, 0);
  const int64_t columns = TB_NumDims(tensor.handle) == 1 ? 1 : TB_Dim(tensor.handle, 1);
  if (std::min({size, rows, columns}) < 0) return check(tensor.is_gone());
  check_equal(size, rows * columns);
  Content content;
  if (!survived(TB_TensorRead(tensor.handle, content.data(), size), {tensor})) return;
  check_content(content.data(), size);
}

void read_through_pointer(Stock& stock, Choices& choices) {
  const Seen tensor = stock.tensors.look(choices);
  const Made made = make(TB_Retain, tensor.handle);
  if (!survived(made.status, {tensor})) return;
  const Temporary own(made);
  if (const void* data = TB_TensorData(*own)) check_content(data, TB_TensorByteSize(*own));
}

// One thread's export is ended or imported by the next.
void pass_through_dlpack(Stock& stock, Choices& choices) {
  const Seen tensor = stock.tensors.look(choices);
  DLManagedTensorVersioned* managed = nullptr;
  if (!survived(TB_ToDLPack(tensor.handle, &managed), {tensor})) return;
  managed = stock.exported.exchange(managed, std::memory_order_acq_rel);
  check_content(managed->dl_tensor.data, 1);
  if (choices.one_in(2)) return managed->deleter(managed);
  stock.tensors.put(choices, make(TB_FromDLPack, managed));
}

void pass_through_buffer(Stock& stock, Choices& choices) {
  const Seen storage = stock.storages.look(choices);
  TB_Buffer buffer{};
  if (!survived(TB_StorageToBuffer(storage.handle, &buffer), {storage})) return;
  check_content(buffer.data, static_cast<int64_t>(buffer.length));
  stock.storages.put(choices, make(TB_StorageFromBuffer, &buffer, 0));
}

void replace_fence(Stock& stock, Choices& choices) { stock.replace_fence(choices); }

// A pending read keeps the bytes alive, and holds up no other read.
void attach_read(Stock& stock, Choices& choices) {
  const Seen tensor = stock.tensors.look(choices);
  const Seen fence = stock.fences.look(choices);
  survived(TB_TensorAttachFence(tensor.handle, fence.handle, TB_ACCESS_READ, nullptr),
           {tensor, fence});
}

void call_when_done(Stock& stock, Choices& choices) {
  const Seen fence = stock.fences.look(choices);
  const auto callback = [](TB_Status /*result*/, void* loan) { loans::take_back(loan); };
  void* loan = loans::lend(1);
  if (!survived(TB_OnFenceDone(fence.handle, callback, loan, 0), {fence})) loans::take_back(loan);
}

// Of the threads that release one handle, only one may succeed. That one sets out the next.
void race_to_release(Stock& stock, Choices& choices) {
  const TB_Handle handle = stock.contested.load(std::memory_order_acquire);
  const TB_Status status = TB_Release(handle);
  if (status == 0) return check(stock.contested.exchange(new_tensor(choices).handle) == handle);
  expect(status, kInvalid);
  ++lost_races;
}

struct Operation {
  const char* name;
  int32_t weight;
  void (*run)(Stock& stock, Choices& choices);
};

constexpr Operation kOperations[] = {
    {"wrap a shared tensor", 14, wrap},
    {"wrap for the shared queue", 1, wrap_queued},
    {"drain the shared queue", 1, drain},
    {"allocate and fill a shared tensor", 4, allocate_and_fill},
    {"take from a shared arena", 2, take_from_arena},
    {"make a shared stale storage", 2, make_stale_storage},
    {"replace an allocator, an arena or a delegate", 2, replace_source},
    {"retain a shared handle", 14, retain},
    {"view or clone a shared tensor", 14, view_or_clone},
    {"take a shared tensor's storage", 3, take_storage},
    {"lay a tensor over a shared storage", 5, lay_over_storage},
    {"read a shared tensor", 14, read},
    {"read a shared tensor through its pointer", 8, read_through_pointer},
    {"pass a shared tensor through DLPack", 4, pass_through_dlpack},
    {"pass a shared storage through a TB_Buffer", 2, pass_through_buffer},
    {"replace a shared fence", 2, replace_fence},
    {"attach a shared fence", 2, attach_read},
    {"ask for a shared fence's callback", 2, call_when_done},
    {"race to release a handle", 4, race_to_release},
};

const Operation& draw(Choices& choices) {
  int32_t total = 0;
  for (const Operation& operation : kOperations) total += operation.weight;
  const Operation* drawn = kOperations;
  for (int32_t lot = choices.below(total); lot >= drawn->weight; ++drawn) lot -= drawn->weight;
  return *drawn;
}

bool write_read_only(Stock& stock, Choices& choices) {
  const Seen tensor = stock.tensors.look(choices);
  const Made made = make(TB_RetainReadOnly, tensor.handle);
  if (!survived(made.status, {tensor})) return false;
  expect(TB_TensorWrite(*Temporary(made), &loans::kPoison, 1), kPrecondition);
  return true;
}

bool misuse(Stock& stock, Choices& choices) {
  Shelf& shelf = stock.any_shelf(choices);
  const TB_Handle handle = shelf.look(choices).handle;
  switch (choices.below(5)) {
    case 0:
      return write_read_only(stock, choices);
    case 1:
      refuse_wrong_kind(choices, handle, shelf.kind());
      break;
    case 2:
      // With a lower bit changed, it could be a later handle in the same slot.
      refuse_dead_handle(choices,
                         choices.one_in(2) ? handle | TB_Handle{1} << 53 : truncated(handle));
      break;
    default:
      refuse_dead_handle(choices, shelf.last_released());
  }
  return true;
}

}  // namespace

bool step_on_stock(Stock& stock, Choices& choices, bool is_misuse) {
  ++progress.step;
  if (is_misuse) {
    progress.operation = "misuse a shared handle";
    return misuse(stock, choices);
  }
  const Operation& operation = draw(choices);
  progress.operation = operation.name;
  operation.run(stock, choices);
  return true;
}

}  // namespace model
