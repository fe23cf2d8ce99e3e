#include "core/tensor/tensor.h"

#include <atomic>

#include "core/memory/absent_storage.h"

namespace tb {
namespace {

// A sparse tensor spans only its stored values.
Extent measure_stored(const Description& description) {
  Extent extent = measure(description.layout);
  if (description.attributes && description.attributes->sparsity) {
    if (!extent.contiguous) fail_argument("strides are not for a tensor with sparsity");
    const int64_t count = description.attributes->sparsity->value_count();
    extent.end = measure({description.layout.type, {&count, 1}}).byte_size;
  }
  return extent;
}

}  // namespace

Ref<Tensor> Tensor::over(Ref<Storage> storage, const Description& description) {
  const Attributes* attributes = description.attributes;
  const bool has_strings = attributes && attributes->stored_strings;
  if (!description.layout.type->is_plain() && !has_strings &&
      storage->allocation_type() != TB_ALLOCATION_NONE) {
    check_has_values(*description.layout.type);
  }
  Extent extent = measure_stored(description);
  const int64_t offset = description.byte_offset;
  if (offset < -extent.begin || offset > storage->size() - extent.end) {
    fail(TB_CODE_OUT_OF_RANGE, describe_shape(description.layout), " at byte_offset ",
         static_cast<uint64_t>(offset), " needs ", -extent.begin, " bytes before that and ",
         extent.end, " from there on, but the storage has ", storage->size(), " bytes");
  }
  if (has_strings) extent.byte_size = storage->size();
  Ref<Tensor> tensor = make(Thread::current(), std::move(storage), description, extent);
  if (attributes && !attributes->is_empty()) {
    tensor->attributes_ = new Attributes(*attributes);
    if (has_strings || attributes->sparsity) tensor->address_is_data_ = false;
  }
  return tensor;
}

Ref<Tensor> Tensor::allocate_as(const Description& description, const AllocateOptions& options) {
  check_has_values(*description.layout.type);
  const Extent extent = measure_stored(description);
  Description placed = description;
  placed.byte_offset = -extent.begin;
  return over(allocate_storage(Thread::current(), extent.end - extent.begin, options), placed);
}

Ref<Tensor> Tensor::dataless(const Description& description) {
  const Extent extent = measure_stored(description);
  Attributes attributes = description.attributes ? *description.attributes : Attributes{};
  int64_t size = extent.end - extent.begin;
  if (description.layout.type->is_string()) {
    attributes.stored_strings = extent.count;
    size += sizeof(int64_t);  // the last offset
  }
  return over(
      Ref<Storage>(new AbsentStorage(size)),
      {description.layout, -extent.begin, description.name, description.read_only, &attributes});
}

void Tensor::delete_attributes() noexcept { delete attributes_; }

uint64_t Tensor::serial_number() const {
  static constinit std::atomic<int64_t> last_label{0};
  int64_t none = 0;
  if (label().load() == none) label().compare_exchange_strong(none, --last_label);
  return -label().load();
}

std::byte* Tensor::late_data() const {
  std::byte* start = sparsity() || type_->is_string() ? nullptr : storage_->data();
  return start ? start + byte_offset() : nullptr;
}

const std::byte* Tensor::readable_data() const {
  if (address_is_data_) return fixed_data();
  storage_->check_on_host();
  if (sparsity() || type_->is_string()) {
    fail(TB_CODE_FAILED_PRECONDITION, describe(), " is no plain array of elements; ",
         sparsity() ? "clone it" : "read its strings", ", or take its raw view");
  }
  return late_data();
}

std::byte* Tensor::writable_data() const {
  check_writable();
  return const_cast<std::byte*>(readable_data());
}

void Tensor::check_writable() const {
  if (read_only_ || sparsity()) fail(TB_CODE_FAILED_PRECONDITION, "cannot write to ", describe());
  storage_->check_on_host();
}

void Tensor::check_exportable(const char* receiver) const {
  storage_->check_has_data();
  if (quantization()) {
    fail(TB_CODE_FAILED_PRECONDITION, receiver, " would lose the quantization of ", describe(),
         "; dequantize it, or take its raw view");
  }
  if (sparsity()) {
    fail(TB_CODE_FAILED_PRECONDITION, receiver, " would lose the sparsity of ", describe(),
         "; clone it, or take its raw view");
  }
}

std::string Tensor::describe() const {
  std::string text = "tensor ";
  if (!name().empty()) text += quote(name()) + " ";
  text += describe_shape(layout());
  if (!contiguous_) text += concat(", strides ", strides());
  if (attributes_) {
    const Signature& signature = attributes_->signature;
    if (!signature.numbers().empty()) text += concat(", signature ", signature.numbers());
    if (signature.has_unknown_rank()) text += ", any rank";
    if (attributes_->is_variable) text += ", variable";
    if (quantization()) text += ", quantized";
    if (sparsity()) text += concat(", sparse with ", sparsity()->value_count(), " values");
  }
  return concat(text, ", ", byte_size_, " bytes, ", storage_->describe_memory(read_only_));
}

}  // namespace tb
