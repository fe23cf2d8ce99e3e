#include "core/tensor/tensor.h"

#include <cstring>

#include "core/memory/wrapped_storage.h"

namespace tb {

Tensor::Tensor(Storage* storage, const Description& description, const Extent& extent) noexcept
    : rank_(static_cast<uint8_t>(description.layout.dims.size())),
      contiguous_(extent.contiguous),
      read_only_(description.read_only || storage->is_read_only()),
      type_(description.layout.type),
      storage_(storage),
      byte_offset_(description.byte_offset),
      count_(extent.count),
      byte_size_(extent.byte_size),
      name_length_(description.name.size()) {
  const Layout& layout = description.layout;
  const size_t rank = layout.dims.size();
  auto* dims = reinterpret_cast<int64_t*>(this + 1);
  int64_t* strides = dims + rank;
  int64_t row_major_stride = 1;
  for (size_t axis = rank; axis-- > 0;) {
    const int64_t dim = layout.dims[axis];
    dims[axis] = dim;
    strides[axis] = extent.contiguous ? row_major_stride : dim == 1 ? 1 : layout.strides[axis];
    row_major_stride *= std::max<int64_t>(dim, 1);
  }
  auto* name = reinterpret_cast<char*>(strides + rank);
  name[description.name.copy(name, description.name.size())] = '\0';
}

inline Ref<Tensor> Tensor::make(Thread& thread, Ref<Storage> storage,
                                const Description& description, const Extent& extent) {
  void* block =
      thread.blocks.take(block_size(description.layout.dims.size(), description.name.size()));
  return Ref(new (block) Tensor(storage.release(), description, extent));
}

Ref<Tensor> Tensor::over(Ref<Storage> storage, const Description& description) {
  const Extent extent = measure(description.layout);
  const int64_t offset = description.byte_offset;
  if (offset < -extent.begin || offset > storage->size() - extent.end) {
    fail(TB_CODE_OUT_OF_RANGE, describe_shape(description.layout), " at byte_offset ",
         static_cast<uint64_t>(offset), " needs ", -extent.begin, " bytes before that and ",
         extent.end, " from there on, but the storage has ", storage->size(), " bytes");
  }
  return make(Thread::current(), std::move(storage), description, extent);
}

[[gnu::flatten]] Ref<Tensor> Tensor::allocate(Thread& thread, const Layout& layout,
                                              std::string_view name,
                                              const AllocateOptions& options) {
  const Extent extent = measure(layout);
  return make(thread, allocate_storage(thread, extent.end - extent.begin, options),
              {layout, -extent.begin, name}, extent);
}

[[gnu::flatten]] Ref<Tensor> Tensor::wrap(Thread& thread, const Layout& layout, void* data,
                                          size_t length, TB_Deallocator deallocator, void* arg) {
  const Extent extent = measure(layout);
  if (length < static_cast<size_t>(extent.byte_size)) {
    fail_argument("length is ", length, " bytes, but ", describe_shape(layout), " needs ",
                  extent.byte_size);
  }
  Ref<WrappedStorage> storage = WrappedStorage::borrow(thread, data, length, false);
  WrappedStorage& wrapped = *storage;
  Ref<Tensor> tensor = make(thread, std::move(storage), {layout}, extent);
  wrapped.adopt(deallocator, arg);
  return tensor;
}

const std::byte* Tensor::readable_data() const {
  return storage_->host_bytes().data() + byte_offset_;
}

std::byte* Tensor::writable_data() const {
  if (read_only_) fail(TB_CODE_FAILED_PRECONDITION, "cannot write to ", describe());
  return storage_->host_bytes().data() + byte_offset_;
}

std::string Tensor::describe() const {
  std::string text = "tensor ";
  if (name_length_ > 0) text += quoted(name()) + " ";
  text += describe_shape(layout());
  if (!contiguous_) text += concat(", strides ", strides());
  return concat(text, ", ", byte_size_, " bytes, ", storage_->describe_memory(read_only_));
}

void Tensor::destroy(Thread& thread) noexcept {
  storage_->unref(thread);
  thread.blocks.give_back(this, block_size(rank_, name_length_));
}

}  // namespace tb
