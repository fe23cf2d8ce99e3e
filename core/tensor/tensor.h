// A description that never changes, over a storage. Every element lies inside the storage.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/memory/allocator.h"
#include "core/memory/storage.h"
#include "core/memory/wrapped_storage.h"
#include "core/tensor/attributes.h"
#include "core/tensor/layout.h"
#include "tensorbuf/handle.h"

namespace tb {

struct Description {
  Layout layout;
  int64_t byte_offset = 0;  // of the first element, in the storage
  std::string_view name = {};
  bool read_only = false;
  const Attributes* attributes = nullptr;  // a tensor keeps its own copy
};

// The dims, the strides, the label and the name follow the object in its block.
class Tensor final : public Object {
 public:
  // Throws if an element would lie outside the storage.
  static Ref<Tensor> over(Ref<Storage> storage, const Description& description);

  static Ref<Tensor> allocate(Thread& thread, const Layout& layout, std::string_view name = {},
                              const AllocateOptions& options = {});

  // The same with attributes. The offset is ignored. Not for strings.
  static Ref<Tensor> allocate_as(const Description& description,
                                 const AllocateOptions& options = {});

  // The offset is ignored.
  static Ref<Tensor> dataless(const Description& description);

  // `layout` is row-major. The deallocator is never called if this throws.
  static Ref<Tensor> wrap(Thread& thread, const Layout& layout, void* data, size_t length,
                          TB_Deallocator deallocator, void* arg);

  // A slice that has been checked and is not empty, of a tensor of whole bytes with no attributes.
  // Nothing can overflow, since it is a part of this one.
  Ref<Tensor> plain_slice(Thread& thread, int32_t axis, int64_t start, int64_t count,
                          int64_t step) const;

  const ElementType& type() const { return *type_; }
  int32_t rank() const { return rank_; }
  Ints dims() const { return {numbers(), rank_}; }
  // Row-major if the tensor is contiguous, and 1 on any other axis of size 1.
  Ints strides() const { return {numbers() + rank_, rank_}; }
  // NUL-terminated.
  std::string_view name() const {
    const auto* text = reinterpret_cast<const char*>(numbers() + size_t{2} * rank_ + 1);
    return name_length() == 0 ? "" : std::string_view(text, name_length());
  }
  // The number that stands for an unnamed tensor. It gets one at the first call.
  uint64_t serial_number() const;
  int64_t count() const { return count_; }
  int64_t byte_size() const { return byte_size_; }
  int64_t byte_offset() const { return static_cast<int64_t>(address_ - storage_->address()); }
  // The bits of a packed tensor's last byte that hold no element. They may be a parent tensor's.
  std::byte spare_bits() const {
    const int64_t used = count_ % 8 * type_->bits % 8;
    return used == 0 ? std::byte{0} : std::byte{0xFF} << used;
  }
  bool is_contiguous() const { return contiguous_; }
  bool is_read_only() const { return read_only_; }
  const Storage& storage() const { return *storage_; }
  bool is_only_reference() const { return has_one_reference() && storage_->is_only_reference(); }

  Layout layout() const { return {type_, dims(), strides()}; }
  Description description() const {
    return {layout(), byte_offset(), name(), read_only_, attributes_};
  }

  // Each is null if the tensor has none.
  const Attributes* attributes() const { return attributes_; }
  const Quantization* quantization() const {
    return attributes_ ? attributes_->quantization.get() : nullptr;
  }
  const Sparsity* sparsity() const { return attributes_ ? attributes_->sparsity.get() : nullptr; }
  bool is_variable() const { return attributes_ && attributes_->is_variable; }
  bool is_dataless() const { return storage_->allocation_type() == TB_ALLOCATION_NONE; }

  // The first element, whatever the strides. Null unless the host has it, and for a sparse or a
  // string tensor. Whether it is ready is for core/devices to say.
  std::byte* data() const { return address_is_data_ ? fixed_data() : late_data(); }
  // The same, but null also where the host's bytes come late.
  std::byte* fixed_data() const {
    return address_is_data_ ? reinterpret_cast<std::byte*>(address_) : nullptr;
  }
  // data(), or these throw the reason why the host may not read or write there.
  const std::byte* readable_data() const;
  std::byte* writable_data() const;

  // Throws unless the handle, the sparsity and the memory allow a write of some kind.
  void check_writable() const;
  // Throws if giving only the elements to `receiver` would lose what they mean.
  void check_exportable(const char* receiver) const;

  std::string describe() const override;

  // unref() with no virtual call.
  void unref_tensor(Thread& thread) noexcept {
    if (drop_reference()) destroy(thread);
  }

 private:
  Tensor(Storage* storage, const Description& description, const Extent& extent) noexcept;

  static Ref<Tensor> make(Thread& thread, Ref<Storage> storage, const Description& description,
                          const Extent& extent);
  static size_t block_size(size_t rank, size_t name_length) {
    return sizeof(Tensor) + (2 * rank + 1) * sizeof(int64_t) + name_length + (name_length != 0);
  }
  const int64_t* numbers() const { return reinterpret_cast<const int64_t*>(this + 1); }
  // The name's length, or minus an unnamed tensor's serial number.
  std::atomic_ref<int64_t> label() const {
    return std::atomic_ref(const_cast<int64_t&>(numbers()[size_t{2} * rank_]));
  }
  size_t name_length() const {
    return std::max<int64_t>(label().load(std::memory_order_relaxed), 0);
  }
  std::byte* late_data() const;
  [[gnu::cold, gnu::noinline]] void delete_attributes() noexcept;
  void destroy(Thread& thread) noexcept override;

  uint8_t rank_;
  bool contiguous_;
  bool read_only_;
  bool address_is_data_;
  const ElementType* type_;
  Storage* storage_;  // a reference
  uintptr_t address_;
  int64_t count_;
  int64_t byte_size_;
  const Attributes* attributes_ = nullptr;  // owned
};

// Making a tensor is inline: spread over calls, it takes half as long again.

inline Tensor::Tensor(Storage* storage, const Description& description,
                      const Extent& extent) noexcept
    : rank_(static_cast<uint8_t>(description.layout.dims.size())),
      contiguous_(extent.contiguous),
      read_only_(description.read_only || storage->is_read_only()),
      address_is_data_(storage->address_is_pointer()),
      type_(description.layout.type),
      storage_(storage),
      address_(storage->address() + description.byte_offset),
      count_(extent.count),
      byte_size_(extent.byte_size) {}

inline Ref<Tensor> Tensor::make(Thread& thread, Ref<Storage> storage,
                                const Description& description, const Extent& extent) {
  void* block =
      thread.blocks.take(block_size(description.layout.dims.size(), description.name.size()));
  // These come first: stores after the fields would have the caller load the fields again.
  const Layout& layout = description.layout;
  const size_t rank = layout.dims.size();
  auto* dims = reinterpret_cast<int64_t*>(static_cast<Tensor*>(block) + 1);
  int64_t* strides = dims + rank;
  int64_t row_major_stride = 1;
  for (size_t axis = rank; axis-- > 0;) {
    const int64_t dim = layout.dims[axis];
    dims[axis] = dim;
    strides[axis] = extent.contiguous ? row_major_stride : dim == 1 ? 1 : layout.strides[axis];
    row_major_stride *= std::max<int64_t>(dim, 1);
  }
  strides[rank] = static_cast<int64_t>(description.name.size());  // the label
  auto* name = reinterpret_cast<char*>(strides + rank + 1);
  if (!description.name.empty()) name[description.name.copy(name, description.name.size())] = '\0';
  return Ref(new (block) Tensor(storage.release(), description, extent));
}

inline Ref<Tensor> Tensor::allocate(Thread& thread, const Layout& layout, std::string_view name,
                                    const AllocateOptions& options) {
  if (!layout.strides.empty()) return allocate_as({layout, 0, name}, options);
  const Extent extent = measure_row_major(*layout.type, layout.dims);
  return make(thread, allocate_storage(thread, extent.byte_size, options), {layout, 0, name},
              extent);
}

inline Ref<Tensor> Tensor::wrap(Thread& thread, const Layout& layout, void* data, size_t length,
                                TB_Deallocator deallocator, void* arg) {
  const Extent extent = measure_row_major(*layout.type, layout.dims);
  if (length < static_cast<size_t>(extent.byte_size)) {
    fail_argument("length is ", length, " bytes, but ", layout.type->name, layout.dims, " needs ",
                  extent.byte_size);
  }
  Ref<WrappedStorage> storage = WrappedStorage::borrow(thread, data, length, false);
  WrappedStorage& wrapped = *storage;
  wrapped.keep_loaded(os::hold_module(deallocator));
  Ref<Tensor> tensor = make(thread, std::move(storage), {layout}, extent);
  wrapped.adopt(deallocator, arg);
  return tensor;
}

inline Ref<Tensor> Tensor::plain_slice(Thread& thread, int32_t axis, int64_t start, int64_t count,
                                       int64_t step) const {
  const size_t rank = rank_;
  const std::string_view own_name = name();
  void* block = thread.blocks.take(block_size(rank, own_name.size()));
  auto* dims = reinterpret_cast<int64_t*>(static_cast<Tensor*>(block) + 1);
  int64_t* strides = dims + rank;
  const int64_t* own = numbers();
  Extent extent{.count = 1, .byte_size = 0, .begin = 0, .end = 0, .contiguous = true};
  for (size_t i = rank; i-- > 0;) {
    const bool is_sliced = i == static_cast<size_t>(axis);
    dims[i] = is_sliced ? count : own[i];
    strides[i] = dims[i] == 1 ? 1 : is_sliced ? own[rank + i] * step : own[rank + i];
    extent.contiguous &= dims[i] == 1 || strides[i] == extent.count;
    extent.count *= dims[i];
  }
  for (int64_t i = rank_, stride = 1; extent.contiguous && i-- > 0; stride *= dims[i])
    strides[i] = stride;
  extent.byte_size = extent.count * type_->bytes();
  strides[rank] = static_cast<int64_t>(own_name.size());  // the label
  if (!own_name.empty())
    std::copy_n(own_name.data(), own_name.size() + 1, reinterpret_cast<char*>(strides + rank + 1));
  const Description description{{type_, {dims, rank}},
                                byte_offset() + start * own[rank + axis] * type_->bytes(),
                                {},
                                read_only_};
  return Ref(new (block) Tensor(share(*storage_).release(), description, extent));
}

inline void Tensor::destroy(Thread& thread) noexcept {
  if (attributes_) [[unlikely]]
    delete_attributes();
  storage_->unref(
      thread);  // NOLINT(clang-analyzer-cplusplus.NewDelete): it cannot count references
  thread.blocks.give_back(this, block_size(rank_, name_length()));
}

}  // namespace tb
