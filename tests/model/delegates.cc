// A delegate whose buffers are the model's vectors, and whose copies end before they return.
#include <algorithm>
#include <cstring>

#include "tests/model/ledger.h"
#include "tests/model/operations.h"

namespace model {
namespace {

Bytes& buffer_at(int64_t buffer_handle) { return *reinterpret_cast<Bytes*>(buffer_handle); }

template <bool kToHost>
TB_Status copy(TB_DelegateCopy* request, void* arg) {
  Bytes& buffer = buffer_at(request->buffer_handle);
  check(request->size == buffer.size());
  check_equal(TB_StorageSize(request->storage), std::ssize(buffer));
  note_ran({kToHost ? "copy_from" : "copy_to", &buffer, std::ssize(buffer)});
  if (const int32_t result = static_cast<Delegate*>(arg)->copy_result) return result;
  void* device = buffer.data();
  std::memcpy(kToHost ? request->host : device, kToHost ? device : request->host, buffer.size());
  return 0;
}

void new_delegate(World& world) {
  const auto delegate = std::make_shared<Delegate>();
  const TB_DelegateSpec spec{
      .struct_size = sizeof spec,
      .name = "model",
      .allocate = [](size_t size, void* arg, int64_t* buffer_handle) -> TB_Status {
        *buffer_handle = static_cast<Delegate*>(arg)->next_buffer;
        check(size == buffer_at(*buffer_handle).size());
        return 0;
      },
      .copy_from = copy<true>,
      .copy_to = copy<false>,
      .free_buffer =
          [](int64_t buffer_handle, void*) {
            note_ran({"free_buffer", reinterpret_cast<void*>(buffer_handle)});
          },
      .destroy = [](void* arg) { note_ran({"destroy", arg}); },
      .arg = delegate.get()};
  world.add(make(TB_NewDelegate, &spec, 0), delegate);
}

void break_or_mend(World& world, const Held<Delegate>& delegate) {
  TB_DelegateSpec spec{.struct_size = sizeof spec};
  expect(TB_GetDelegateSpec(delegate.handle, &spec));
  check(spec.arg == &*delegate);
  delegate->copy_result = world.choices.one_in(3) ? TB_CODE_UNAVAILABLE : kOk;
}

void bind(World& world, const Held<Delegate>& delegate) {
  const Held<Tensor> tensor = world.pick<Tensor>([](const Tensor& each) {
    return !each.root().delegate && each.range.size == each.root().size;
  });
  if (!tensor) return world.skip();
  Root& root = tensor->root();
  root.delegate = delegate.object;
  root.buffer = std::make_unique<Bytes>(root.size);
  root.newer = Side::kHost;
  delegate->next_buffer = root.buffer_handle();
  expect(
      TB_BindDelegate(tensor.handle, delegate.handle,
                      world.choices.among<int64_t>({root.buffer_handle(), TB_NO_BUFFER_HANDLE})));
}

// The host's side is fetched at once, since the model needs its address.
void new_delegate_storage(World& world, const Held<Delegate>& delegate) {
  if (delegate->copy_result != kOk) return world.skip();
  const int64_t size = world.choices.among({24, 96});
  auto buffer = std::make_unique<Bytes>(size, static_cast<uint8_t>(world.choices.noise()));
  const Made made = make(TB_NewDelegateStorage, delegate.handle,
                         reinterpret_cast<intptr_t>(buffer.get()), size, 0, 0);
  check(!TB_StorageData(made.handle));
  const TB_TensorSpec spec{.struct_size = sizeof spec, .dtype = TB_UINT8};
  const void* data = nullptr;
  expect(TB_TensorWaitForReadReady(*Temporary(make(TB_NewTensorFromSpec, &spec, made.handle)), 0,
                                   &data));
  const auto root = allocated_root(data, size);
  root->delegate = delegate.object;
  root->buffer = std::move(buffer);
  root->newer = Side::kDevice;
  root->await({});
  world.add(made, std::make_shared<Storage>(whole(root)));
}

Held<Tensor> pick_bound(World& world) {
  return world.pick<Tensor>([](const Tensor& each) { return each.root().delegate != nullptr; });
}

void scribble_on_device(Choices& choices, const Tensor& tensor) {
  const Root& root = tensor.root();
  for (const int64_t place : tensor.places) {
    const uint64_t noise = choices.noise();
    std::memcpy(&(*root.buffer)[place - root.start], &noise, tensor.type->size);
  }
}

void use_on_device(World& world) {
  const Held<Tensor> tensor = pick_bound(world);
  if (!tensor) return world.skip();
  Root& root = tensor->root();
  const int32_t access = any_access(world.choices, *tensor);
  const Use use = tensor->use(access, Side::kDevice);
  const bool uploads = root.newer == Side::kHost && !use.replaces_root;
  const Temporary delegate(make(TB_TensorDelegate, tensor.handle));
  int64_t buffer_handle = 0;
  size_t offset = 0;
  const TB_Status status =
      TB_TensorWaitForDeviceReady(tensor.handle, *delegate, access, 0, &buffer_handle, &offset);
  if (!expect(status, root.await(use))) return;
  check_equal(buffer_handle, root.buffer_handle());
  check(tensor->count() == 0 || root.start + static_cast<int64_t>(offset) == tensor->places[0]);
  check(!uploads || std::equal(root.buffer->begin(), root.buffer->end(),
                               root.memory->expected.begin() + root.start));
  if (!use.writes) return;
  scribble_on_device(world.choices, *tensor);
  root.note_write(use);
}

void set_stale(World& world) {
  const Held<Tensor> tensor = pick_bound(world);
  if (!tensor || tensor->range.is_read_only) return world.skip();
  scribble_on_device(world.choices, *tensor);
  expect(TB_TensorSetStale(tensor.handle));
  Root& root = tensor->root();
  root.note_write({Side::kDevice, true, true});
  if (!root.turns.empty()) root.turns.front().has_written = true;
}

// The buffer that is offered is not freed.
void bind_badly(World& world, const Held<Delegate>& delegate) {
  const auto is_part = [](const Tensor& each) { return each.range.size != each.root().size; };
  const Held<Tensor> tensor =
      world.pick<Tensor>([&](const Tensor& each) { return each.root().delegate || is_part(each); });
  if (!tensor) return world.skip();
  expect(TB_BindDelegate(tensor.handle, delegate.handle, 0),
         is_part(*tensor) ? kPrecondition : TB_CODE_ALREADY_EXISTS);
}

void set_stale_badly(World& world, const Held<Tensor>& tensor) {
  if (tensor->root().delegate && !tensor->range.is_read_only) return world.skip();
  expect(TB_TensorSetStale(tensor.handle), kPrecondition);
}

constexpr Operation kOperations[] = {
    use<new_delegate>("make a delegate", 2),
    use<break_or_mend>("break or mend a delegate", 2),
    use<bind>("bind a delegate", 7),
    use<new_delegate_storage>("make a delegate's storage", 2),
    use<use_on_device>("use a tensor on its device", 8),
    use<set_stale>("mark a tensor stale", 3),
    misuse<bind_badly>("bind twice, or bind a part", 1),
    misuse<set_stale_badly>("mark stale what cannot be", 1),
};

}  // namespace

const Operations kDelegates = kOperations;

}  // namespace model
