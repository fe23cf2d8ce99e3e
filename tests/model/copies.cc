// Reading and writing values. These calls wait with no timeout, so none is made on a busy root.
#include <cstring>

#include "tests/model/operations.h"

namespace model {
namespace {

Bytes bytes_of(const Values& values, const Type& type) {
  Bytes bytes(values.size() * type.size);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&bytes[i * type.size], &values[i], type.size);
  }
  return bytes;
}

bool can_write(const Tensor& tensor) {
  return !tensor.range.is_read_only && !tensor.root().is_busy(true);
}

int64_t any_count(Choices& choices, int64_t least, const Tensor& tensor) {
  return choices.one_in(3) ? choices.between(least, tensor.count()) : tensor.count();
}

void read(World& world, const Held<Tensor>& tensor) {
  if (tensor->root().is_busy(false)) return world.skip();
  const int64_t count = any_count(world.choices, 0, *tensor);
  Bytes got(count * tensor->type->size);
  if (!expect(TB_TensorRead(tensor.handle, got.data(), got.size()), tensor->root().await({}))) {
    return;
  }
  Values values = tensor->values();
  values.resize(count);
  check(got == bytes_of(values, *tensor->type));
}

void write(World& world) {
  const Held<Tensor> tensor =
      world.pick<Tensor>([](const Tensor& each) { return can_write(each) && each.count() > 0; });
  if (!tensor) return world.skip();
  write_noise(world.choices, tensor.handle, *tensor, any_count(world.choices, 1, *tensor));
}

void copy(World& world, const Held<Tensor>& from) {
  const bool may_be_same = world.choices.one_in(8);
  const Held<Tensor> to = world.pick<Tensor>([&](const Tensor& each) {
    return each.dims == from->dims && can_write(each) && (may_be_same || &each != &*from);
  });
  if (!to || from->root().is_busy(false)) return world.skip();
  const uint32_t flags = world.choices.maybe(TB_COPY_SATURATE);
  const Use use = to->use(TB_ACCESS_OVERWRITE);
  int32_t code = from->root().await({});
  if (code == kOk && to->count() > 0) code = to->root().await(use);
  if (!expect(TB_CopyTensor(to.handle, from.handle, flags), code) || to->count() == 0) return;
  to->assign(convert(from->values(), *from->type, *to->type, flags));
  to->root().note_write(use);
}

void clone(World& world, const Held<Tensor>& source) {
  if (source->root().is_busy(false)) return world.skip();
  const Type& type = any_type(world.choices);
  const uint32_t flags =
      world.choices.among<uint32_t>({0, 0, 0, TB_COPY_SATURATE, TB_MEMORY_READ_ONLY});
  const Made made = make(TB_CloneTensor, source.handle, type.id, flags);
  if (!expect(made, source->root().await({}))) return;
  const auto root = allocated_root(TB_TensorData(made.handle), source->count() * type.size, flags);
  const auto tensor = std::make_shared<Tensor>(whole(root, flags), type, source->dims);
  tensor->name = source->name;
  tensor->assign(convert(source->values(), *source->type, type, flags));
  world.add(made, tensor);
}

void wait_to_read(World& /*world*/, const Held<Tensor>& tensor) {
  const void* data = &data;
  const int32_t code = tensor->is_contiguous() ? tensor->root().await({}) : kPrecondition;
  const bool is_ready = expect(TB_TensorWaitForReadReady(tensor.handle, 0, &data), code);
  check(data == (is_ready ? TB_TensorData(tensor.handle) : nullptr));
}

void write_through_pointer(World& world) {
  const Held<Tensor> tensor = world.pick<Tensor>(
      [](const Tensor& each) { return !each.range.is_read_only && each.is_contiguous(); });
  if (!tensor) return world.skip();
  Root& root = tensor->root();
  const Use use = tensor->use(TB_ACCESS_WRITE);
  void* data = nullptr;
  if (!expect(TB_TensorWaitForWriteReady(tensor.handle, 0, &data), root.await(use))) return;
  root.note_write(use);
  if (tensor->count() == 0) return;
  check(data == tensor->range.address(tensor->places[0]));
  root.memory->scribble(world.choices, tensor->places[0], tensor->byte_size());
}

void set_changed(World& world, const Held<Tensor>& tensor) {
  Root& root = tensor->root();
  const bool has_changed = world.choices.one_in(3);
  expect(TB_TensorSetChanged(tensor.handle, has_changed));
  root.has_changed = has_changed;
  if (!has_changed) return;
  root.failure = kOk;
  root.note_unseen_write(false);
}

void write_read_only(World& world) {
  const Held<Tensor> tensor =
      world.pick<Tensor>([](const Tensor& each) { return each.range.is_read_only; });
  if (!tensor) return world.skip();
  const Bytes bytes(tensor->byte_size());
  switch (world.choices.below(3)) {
    case 0:
      expect(TB_TensorWrite(tensor.handle, bytes.data(), bytes.size()), kPrecondition);
      break;
    case 1:
      expect(TB_CopyTensor(tensor.handle, tensor.handle, 0), kPrecondition);
      break;
    default:
      expect(TB_TensorWaitForWriteReady(tensor.handle, 0, nullptr), kPrecondition);
  }
}

void copy_badly(World& world, const Held<Tensor>& tensor) {
  Bytes bytes(tensor->byte_size() + tensor->type->size);
  switch (world.choices.below(4)) {
    case 0:
      expect(TB_TensorRead(tensor.handle, bytes.data(), bytes.size()), kOutOfRange);
      break;
    case 1:
      expect(TB_TensorWrite(tensor.handle, bytes.data(), bytes.size()), kOutOfRange);
      break;
    case 2:
      expect(TB_TensorWrite(tensor.handle, nullptr, tensor->type->size), kInvalid);
      break;
    default:
      expect(TB_CopyTensor(tensor.handle, tensor.handle, kUnknownFlag), kInvalid);
  }
}

void copy_other_shape(World& world, const Held<Tensor>& from) {
  const Held<Tensor> to =
      world.pick<Tensor>([&](const Tensor& each) { return each.dims != from->dims; });
  if (!to) return world.skip();
  expect(TB_CopyTensor(to.handle, from.handle, 0), kInvalid);
}

constexpr Operation kOperations[] = {
    use<read>("read", 7),
    use<write>("write", 7),
    use<copy>("copy", 14),
    use<clone>("clone", 4),
    use<wait_to_read>("wait to read", 3),
    use<write_through_pointer>("write through a pointer", 3),
    use<set_changed>("set or clear the changed flag", 4),
    misuse<write_read_only>("write through a read-only handle", 6),
    misuse<copy_badly>("copy with a bad length, pointer or flag", 3),
    misuse<copy_other_shape>("copy between shapes", 1),
};

}  // namespace

bool write_noise(Choices& choices, TB_Tensor handle, const Tensor& tensor, int64_t count) {
  Values values(count);
  for (uint64_t& value : values) value = choices.noise() >> choices.noise() % 64;
  const Bytes bytes = bytes_of(values, *tensor.type);
  const Use use = tensor.use(count == tensor.count() ? TB_ACCESS_OVERWRITE : TB_ACCESS_WRITE);
  if (!expect(TB_TensorWrite(handle, bytes.data(), bytes.size()), tensor.root().await(use))) {
    return false;
  }
  tensor.assign(values);
  tensor.root().note_write(use);
  return true;
}

const Operations kCopies = kOperations;

}  // namespace model
