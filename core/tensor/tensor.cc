#include "core/tensor/tensor.h"

namespace tb {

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

const std::byte* Tensor::readable_data() const {
  return storage_->host_bytes().data() + byte_offset();
}

std::byte* Tensor::writable_data() const {
  if (read_only_) fail(TB_CODE_FAILED_PRECONDITION, "cannot write to ", describe());
  return storage_->host_bytes().data() + byte_offset();
}

std::string Tensor::describe() const {
  std::string text = "tensor ";
  if (name_length_ > 0) text += quote(name()) + " ";
  text += describe_shape(layout());
  if (!contiguous_) text += concat(", strides ", strides());
  return concat(text, ", ", byte_size_, " bytes, ", storage_->describe_memory(read_only_));
}

}  // namespace tb
