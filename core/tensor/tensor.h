// A description that never changes, over a storage. Every element lies inside the storage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/memory/allocator.h"
#include "core/memory/storage.h"
#include "core/tensor/layout.h"
#include "tensorbuf/handle.h"

namespace tb {

struct Description {
  Layout layout;
  int64_t byte_offset = 0;  // of the first element, in the storage
  std::string_view name = {};
  bool read_only = false;
};

// The dims, the strides and the name follow the object in its block.
class Tensor final : public Object {
 public:
  // Throws if an element would lie outside the storage.
  static Ref<Tensor> over(Ref<Storage> storage, const Description& description);

  static Ref<Tensor> allocate(Thread& thread, const Layout& layout, std::string_view name = {},
                              const AllocateOptions& options = {});

  // `layout` is row-major. The deallocator is never called if this throws.
  static Ref<Tensor> wrap(Thread& thread, const Layout& layout, void* data, size_t length,
                          TB_Deallocator deallocator, void* arg);

  const ElementType& type() const { return *type_; }
  int32_t rank() const { return rank_; }
  Ints dims() const { return {numbers(), rank_}; }
  // Row-major if the tensor is contiguous, and 1 on any other axis of size 1.
  Ints strides() const { return {numbers() + rank_, rank_}; }
  // NUL-terminated.
  std::string_view name() const {
    return {reinterpret_cast<const char*>(numbers() + size_t{2} * rank_), name_length_};
  }
  int64_t count() const { return count_; }
  int64_t byte_size() const { return byte_size_; }
  int64_t byte_offset() const { return byte_offset_; }
  bool is_contiguous() const { return contiguous_; }
  bool is_read_only() const { return read_only_; }
  const Storage& storage() const { return *storage_; }
  bool is_only_reference() const { return has_one_reference() && storage_->is_only_reference(); }

  Layout layout() const { return {type_, dims(), strides()}; }
  Description description() const { return {layout(), byte_offset_, name(), read_only_}; }

  // The first element, whatever the strides. Null on a device.
  std::byte* data() const {
    return storage_->is_on_host() ? storage_->data() + byte_offset_ : nullptr;
  }
  // The same, but these throw the reason why the host may not read or write.
  const std::byte* readable_data() const;
  std::byte* writable_data() const;

  std::string describe() const override;

 private:
  Tensor(Storage* storage, const Description& description, const Extent& extent) noexcept;

  static Ref<Tensor> make(Thread& thread, Ref<Storage> storage, const Description& description,
                          const Extent& extent);
  static size_t block_size(size_t rank, size_t name_length) {
    return sizeof(Tensor) + 2 * rank * sizeof(int64_t) + name_length + 1;
  }
  const int64_t* numbers() const { return reinterpret_cast<const int64_t*>(this + 1); }
  void destroy(Thread& thread) noexcept override;

  uint8_t rank_;
  bool contiguous_;
  bool read_only_;
  const ElementType* type_;
  Storage* storage_;  // a reference
  int64_t byte_offset_;
  int64_t count_;
  int64_t byte_size_;
  size_t name_length_;
};

}  // namespace tb
