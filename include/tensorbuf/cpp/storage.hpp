// Storages, and what tensors share with them.
#ifndef TENSORBUF_CPP_STORAGE_HPP_
#define TENSORBUF_CPP_STORAGE_HPP_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "tensorbuf/cpp/allocator.hpp"
#include "tensorbuf/cpp/buffer.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

namespace detail {

// What storages and tensors share.
template <class Owner, int32_t kKind>
class Memory : public Handle<Owner, kKind> {
 public:
  /// Null where the C getter is. They ask at each call, since bytes can become stale or pending.
  const void* data() const noexcept TENSORBUF_LENDS {
    return (kKind == TB_KIND_TENSOR ? TB_TensorData : TB_StorageData)(this->handle());
  }
  /// Counts as a write, so that a delegate's buffer gets the new bytes.
  void* mutable_data() const noexcept TENSORBUF_LENDS {
    void* pointer =
        (kKind == TB_KIND_TENSOR ? TB_TensorMutableData : TB_StorageMutableData)(this->handle());
    return pointer && announce_write() == 0 ? pointer : nullptr;
  }

  Owner read_only() const { return make<Owner>(TB_RetainReadOnly, this->handle()); }
  bool is_only_reference() const noexcept { return TB_IsOnlyReference(this->handle()) == 1; }

  template <class Other, int32_t kOtherKind>
  bool shares_root(const Memory<Other, kOtherKind>& other) const noexcept {
    return TB_SharesRoot(this->handle(), other.handle()) == 1;
  }

  /// TensorFlow's AllocationDescription proto.
  Buffer allocation_description() const {
    return fill_buffer(TB_FillAllocationDescription, this->handle());
  }

 protected:
  template <class T>
  T* typed_data() const {
    void* pointer = std::is_const_v<T> ? const_cast<void*>(data()) : mutable_data();
    if (!pointer) refuse(data() ? "only a const type can point to " : "no pointer leads to ");
    if (reinterpret_cast<uintptr_t>(pointer) % alignof(T) != 0) {
      refuse("the type needs more alignment than there is in ");
    }
    return static_cast<T*>(pointer);
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw Error(TB_CODE_FAILED_PRECONDITION, "base: " + reason + this->describe());
  }

 private:
  TB_Status announce_write() const noexcept {
    if constexpr (kKind == TB_KIND_TENSOR) return TB_TensorSetChanged(this->handle(), 1);
    // The library hears of writes only through a tensor, but any tensor of the root will do.
    const int64_t none = 0;
    TB_TensorSpec spec{};
    spec.struct_size = sizeof spec;
    spec.dtype = TB_UINT8;
    spec.rank = 1;
    spec.dims = &none;
    TB_Tensor tensor = 0;
    TB_Status status = TB_NewTensorFromSpec(&spec, this->handle(), &tensor);
    if (status == 0) status = TB_TensorSetChanged(tensor, 1);
    TB_Release(tensor);
    return status;
  }
};

}  // namespace detail

/// Where a storage lies in shared memory.
struct SharedRange {
  int32_t descriptor;
  size_t offset;
  size_t size;
};

class Storage : public detail::Memory<Storage, TB_KIND_STORAGE> {
 public:
  Storage() noexcept {}

  static Storage allocate(size_t size, size_t alignment = 0, const Allocator& allocator = {},
                          uint32_t flags = 0) {
    return detail::make<Storage>(TB_AllocateStorage, size, alignment, allocator.handle(), flags);
  }
  static Storage wrap(void* data, size_t size, TB_Deallocator deallocator = nullptr,
                      void* arg = nullptr, uint32_t flags = 0) {
    return detail::make<Storage>(TB_NewStorage, data, size, deallocator, arg, flags);
  }
  /// Wraps memory that `owner` keeps alive, and destroys that once the last user has let go.
  template <class Owner>
  TENSORBUF_IN_CALLERS_MODULE static Storage own(void* data, size_t size, Owner owner,
                                                 uint32_t flags = 0) {
    auto kept = std::make_unique<Owner>(std::move(owner));
    const auto destroy = [](void* /*data*/, size_t /*size*/, void* arg) {
      delete static_cast<Owner*>(arg);
    };
    Storage storage = wrap(data, size, destroy, kept.get(), flags);
    static_cast<void>(kept.release());
    return storage;
  }
  static Storage map(const std::string& path, int64_t offset = 0, int64_t size = -1,
                     uint32_t flags = 0) {
    return detail::make<Storage>(TB_MapStorage, detail::c_text(path), offset, size, flags);
  }
  static Storage from_buffer(TB_Buffer& buffer, uint32_t flags = 0) {
    return detail::make<Storage>(TB_StorageFromBuffer, &buffer, flags);
  }
  /// The descriptor stays the caller's.
  static Storage import_shared(const SharedRange& range, uint32_t flags = 0) {
    return detail::make<Storage>(TB_ImportSharedStorage, range.descriptor, range.offset, range.size,
                                 flags);
  }

  /// The bytes as an array of `T`. Throws if data() is null (mutable_data(), unless `T` is const),
  /// or if they are misaligned for `T`.
  template <class T>
  T* base() const TENSORBUF_LENDS {
    return typed_data<T>();
  }

  size_t size() const noexcept { return *this ? static_cast<size_t>(TB_StorageSize(handle())) : 0; }
  TB_StorageInfo info() const { return detail::fill<TB_StorageInfo>(TB_GetStorageInfo, handle()); }
  Storage root() const { return detail::make<Storage>(TB_StorageRoot, handle()); }
  Storage slice(size_t offset, size_t length) const {
    return detail::make<Storage>(TB_SliceStorage, handle(), offset, length);
  }
  Buffer to_buffer() const { return detail::fill_buffer(TB_StorageToBuffer, handle()); }
  /// The caller closes the descriptor.
  [[nodiscard]] SharedRange export_shared() const {
    SharedRange range{};
    check(TB_ExportSharedStorage(handle(), &range.descriptor, &range.offset, &range.size));
    return range;
  }
};

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
