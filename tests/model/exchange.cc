// Exports through DLPack, Arrow and TB_Buffer. Each is held for a while, then ended or imported.
#include <algorithm>

#include "tests/capi/foreign.h"
#include "tests/model/operations.h"

namespace model {
namespace {

struct DLPackExport : Object {
  DLPackExport() : Object(kExport) {}
  void verify(TB_Handle /*handle*/) const override;
  void release(TB_Handle /*handle*/) override {
    managed ? managed->deleter(managed) : legacy->deleter(legacy);
  }

  std::shared_ptr<Tensor> source;
  DLManagedTensorVersioned* managed = nullptr;
  DLManagedTensor* legacy = nullptr;
};

struct ArrowExport : Object {
  ArrowExport() : Object(kExport) {}
  void release(TB_Handle /*handle*/) override {
    schema.release(&schema);
    array.release(&array);
  }

  std::shared_ptr<Tensor> source;
  ArrowSchema schema{};
  ArrowArray array{};
};

struct BufferExport : Object {
  explicit BufferExport(Range bytes) : Object(kExport), range(std::move(bytes)) {}
  void release(TB_Handle /*handle*/) override {
    buffer.data_deallocator(const_cast<void*>(buffer.data), buffer.length);
  }

  Range range;
  TB_Buffer buffer{};
};

void DLPackExport::verify(TB_Handle /*handle*/) const {
  const DLTensor& tensor = managed ? managed->dl_tensor : legacy->dl_tensor;
  check_equal(managed && managed->flags == kDLReadOnly, source->range.is_read_only);
  check_equal(tensor.dtype.bits, 8 * source->type->size);
  check(Dims(tensor.shape, tensor.shape + tensor.ndim) == source->dims);
  if (source->count() == 0) return check(!tensor.data);
  Dims steps(tensor.strides, tensor.strides + tensor.ndim);
  for (int64_t& step : steps) step *= source->type->size;
  const int64_t first = static_cast<uint8_t*>(tensor.data) - source->range.address(0);
  check(lattice(first, source->dims, steps) == source->places);
}

// The same elements, in a slice of the source's root that spans just them. With no elements, in a
// root of their own that holds the source.
std::shared_ptr<Tensor> imported(const std::shared_ptr<Tensor>& source, uint32_t flags) {
  auto tensor = std::make_shared<Tensor>(*source);
  if (source->count() == 0) {
    tensor->range = whole(wrapped_root(source->root().memory, 0, 0), flags);
    tensor->root().when_gone = [source] {};
    return tensor;
  }
  const auto [first, last] = std::minmax_element(source->places.begin(), source->places.end());
  tensor->range = {source->range.root, *first, *last + source->type->size - *first, flags != 0};
  return tensor;
}

void to_dlpack(World& world, const Held<Tensor>& tensor) {
  if (tensor->root().is_busy(false)) return world.skip();
  const auto held = std::make_shared<DLPackExport>();
  held->source = tensor.object;
  const bool is_legacy = !tensor->range.is_read_only && world.choices.one_in(3);
  const TB_Status status = is_legacy ? TB_ToLegacyDLPack(tensor.handle, &held->legacy)
                                     : TB_ToDLPack(tensor.handle, &held->managed);
  if (expect(status, tensor->root().await({}))) world.add_export(held);
}

void from_dlpack(World& world, const Held<DLPackExport>& held) {
  const auto tensor = imported(held->source, held->source->range.flags());
  tensor->name.clear();
  world.remove_export(*held);
  world.add(
      held->managed ? make(TB_FromDLPack, held->managed) : make(TB_FromLegacyDLPack, held->legacy),
      tensor);
}

// Rows follow each other with no gaps, and each starts with its first element.
bool arrow_can_share(const Tensor& tensor) {
  if (tensor.rank() == 0) return false;
  if (tensor.count() == 0) return true;
  const int64_t row_length = tensor.count() / tensor.dims[0];
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const int64_t number = (tensor.places[i] - tensor.places[0]) / tensor.type->size;
    if (number < 0 || number / row_length != i / row_length) return false;
  }
  return tensor.has_distinct_places();
}

void to_arrow(World& world, const Held<Tensor>& tensor) {
  if (tensor->root().is_busy(false)) return world.skip();
  const auto held = std::make_shared<ArrowExport>();
  held->source = tensor.object;
  int32_t code = tensor->root().await({});
  if (code == kOk && !arrow_can_share(*tensor)) code = kPrecondition;
  if (!expect(TB_ToArrow(tensor.handle, 0, &held->schema, &held->array), code)) return;
  check_equal(held->array.length, tensor->dims[0]);
  world.add_export(held);
}

void from_arrow(World& world, const Held<ArrowExport>& held) {
  world.remove_export(*held);
  world.add(make(TB_FromArrow, &held->schema, &held->array, 0),
            imported(held->source, TB_MEMORY_READ_ONLY));
  check(!held->array.release);
  held->schema.release(&held->schema);
}

// Equal exports of different roots are held together, which the model leaves out. So it makes no
// empty ones either, which might equal another thread's.
void to_buffer(World& world, const Held<Storage>& storage) {
  const Range& range = storage->range;
  if (range.size == 0 || range.root->is_busy(false)) return world.skip();
  const void* data = range.address(range.start);
  const auto is_twin = [&](const BufferExport& other) {
    return other.buffer.data == data && other.range.root != range.root;
  };
  if (world.pick<BufferExport>(is_twin)) return world.skip();
  const auto held = std::make_shared<BufferExport>(range);
  if (!expect(TB_StorageToBuffer(storage.handle, &held->buffer), range.root->await({}))) return;
  check(held->buffer.data == data && held->buffer.length == static_cast<size_t>(range.size));
  world.add_export(held);
}

void from_buffer(World& world, const Held<BufferExport>& held) {
  const uint32_t flags = world.choices.maybe(TB_MEMORY_READ_ONLY);
  held->range.is_read_only |= flags != 0;
  world.remove_export(*held);
  world.add(make(TB_StorageFromBuffer, &held->buffer, flags),
            std::make_shared<Storage>(held->range));
}

// The export stays the caller's, and is ended later.
void import_to_null(World& /*world*/, const Held<DLPackExport>& held) {
  expect(held->managed ? TB_FromDLPack(held->managed, nullptr)
                       : TB_FromLegacyDLPack(held->legacy, nullptr),
         kInvalid);
}

void import_with_bad_flag(World& /*world*/, const Held<ArrowExport>& held) {
  expect(make(TB_FromArrow, &held->schema, &held->array, kUnknownFlag), kInvalid);
  check(held->array.release != nullptr);
}

constexpr Operation kOperations[] = {
    use<to_dlpack>("export to DLPack", 3),
    use<from_dlpack>("import from DLPack", 4),
    use<to_arrow>("export to Arrow", 2),
    use<from_arrow>("import from Arrow", 3),
    use<to_buffer>("export to a TB_Buffer", 2),
    use<from_buffer>("import a TB_Buffer", 3),
    misuse<import_to_null>("import from DLPack with a NULL out", 1),
    misuse<import_with_bad_flag>("import from Arrow with a bad flag", 1),
};

}  // namespace

const Operations kExchange = kOperations;

}  // namespace model
