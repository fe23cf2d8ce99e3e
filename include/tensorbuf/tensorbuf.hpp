// Header-only C++17 owners for tensorbuf's handles. The C headers state each call's contract.
//
// Copies share the object through a handle of their own, and failures throw tensorbuf::Error.
// Nothing here has static storage, which would keep a plugin that includes it from unloading.
#ifndef TENSORBUF_TENSORBUF_HPP_
#define TENSORBUF_TENSORBUF_HPP_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorbuf/tensorbuf.h"

namespace tensorbuf {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(int32_t code, const std::string& message) : std::runtime_error(message), code_(code) {}

  /// A TB_CODE_*.
  int32_t code() const noexcept { return code_; }

 private:
  int32_t code_;
};

/// Throws the Error that a C call's status stands for, if any.
inline void check(TB_Status status) {
  if (status == 0) return;
  char message[TB_MESSAGE_CAPACITY];
  throw Error(TB_GetCode(status), TB_Message(status, message, sizeof message));
}

/// The element type of a C++ type. Specialize it for your own, such as a float16 struct.
template <class T>
constexpr int32_t dtype_of() {
  constexpr bool is_signed = std::is_signed_v<T>;
  if constexpr (std::is_same_v<T, bool>)
    return TB_BOOL;
  else if constexpr (std::is_same_v<T, float>)
    return TB_FLOAT32;
  else if constexpr (std::is_same_v<T, double>)
    return TB_FLOAT64;
  else if constexpr (std::is_same_v<T, std::complex<float>>)
    return TB_COMPLEX64;
  else if constexpr (std::is_same_v<T, std::complex<double>>)
    return TB_COMPLEX128;
  else {
    static_assert(std::is_integral_v<T> && sizeof(T) <= 8, "specialize dtype_of for this type");
    if constexpr (sizeof(T) == 1) return is_signed ? TB_INT8 : TB_UINT8;
    if constexpr (sizeof(T) == 2) return is_signed ? TB_INT16 : TB_UINT16;
    if constexpr (sizeof(T) == 4) return is_signed ? TB_INT32 : TB_UINT32;
    return is_signed ? TB_INT64 : TB_UINT64;
  }
}

namespace detail {

// Calls a C function whose last parameter is a new handle.
template <class Owner, class Function, class... Arguments>
Owner make(Function function, Arguments... arguments) {
  TB_Handle handle = 0;
  check(function(arguments..., &handle));
  return Owner::adopt(handle);
}

// Calls a C function whose last parameter is a struct to fill.
template <class Struct, class Function, class... Arguments>
Struct fill(Function function, Arguments... arguments) {
  Struct value{};
  value.struct_size = sizeof value;
  check(function(arguments..., &value));
  return value;
}

template <class Item>
int32_t rank_of(const std::vector<Item>& list) {
  return list.size() > INT32_MAX ? INT32_MAX : static_cast<int32_t>(list.size());
}

// A C string would end at the NUL, and so name another file or tensor.
inline const char* c_text(const std::string& text) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(TB_CODE_INVALID_ARGUMENT, "a path, name or value holds a NUL");
}

// What a storage's or tensor's getters inline.
struct Cached {
  const void* data = nullptr;
  void* mutable_data = nullptr;
  size_t size = 0;
  int32_t dtype = -1;
};

// What every owner has. An owner's default constructor needs a body, or C++17 takes the class for
// an aggregate and refuses `{}`.
template <class Owner, int32_t kKind>
class Handle {
 public:
  /// Takes over `handle`, which may be 0. If it throws, the handle stays the caller's.
  static Owner adopt(TB_Handle handle) {
    Owner owner;
    if (handle == 0) return owner;
    if (TB_HandleKind(handle) != kKind) {
      throw Error(TB_CODE_INVALID_ARGUMENT, "the handle is not live, or is of another kind");
    }
    owner.handle_ = handle;
    if constexpr (kKind == TB_KIND_STORAGE) {
      owner.cached_ = {TB_StorageData(handle), TB_StorageMutableData(handle),
                       static_cast<size_t>(TB_StorageSize(handle)), -1};
    } else if constexpr (kKind == TB_KIND_TENSOR) {
      owner.cached_ = {TB_TensorData(handle), TB_TensorMutableData(handle), 0,
                       TB_TensorType(handle)};
    }
    return owner;
  }

  /// Shares the object behind somebody else's handle.
  static Owner retain(TB_Handle handle) {
    Handle retained;
    check(TB_Retain(handle, &retained.handle_));
    Owner owner = adopt(retained.handle_);
    retained.handle_ = 0;
    return owner;
  }

  /// Lends the handle to a C function. 0 if there is none.
  TB_Handle handle() const noexcept { return handle_; }

  /// Gives the handle up to the caller, who releases it.
  [[nodiscard]] TB_Handle detach() noexcept {
    cached_ = {};
    return std::exchange(handle_, 0);
  }

  void reset() { TB_Release(detach()); }
  explicit operator bool() const noexcept { return handle_ != 0; }

  std::string describe() const {
    const int64_t length = TB_Describe(handle_, nullptr, 0);
    if (length < 0) return "no handle";
    // A release queue's description can grow between the two calls.
    std::string text(static_cast<size_t>(length) + 32, '\0');
    TB_Describe(handle_, text.data(), text.size());
    text.resize(text.find('\0'));
    return text;
  }

 protected:
  Handle() = default;
  Handle(const Handle& other) : cached_(other.cached_) {
    if (other.handle_ != 0) check(TB_Retain(other.handle_, &handle_));
  }
  Handle(Handle&& other) noexcept : cached_(other.cached_), handle_(other.detach()) {}
  Handle& operator=(const Handle& other) {
    if (this != &other) *this = Handle(other);
    return *this;
  }
  // The old handle goes last, since its deallocator may destroy `other`.
  Handle& operator=(Handle&& other) noexcept {
    Handle old(std::move(other));
    std::swap(cached_, old.cached_);
    std::swap(handle_, old.handle_);
    return *this;
  }
  ~Handle() {
    if (handle_ != 0) TB_Release(handle_);
  }

  const Cached& cached() const noexcept { return cached_; }

 private:
  Cached cached_;
  TB_Handle handle_ = 0;
};

// What storages and tensors share.
template <class Owner, int32_t kKind>
class Memory : public Handle<Owner, kKind> {
 public:
  /// Inlined. Null where the C getter is, and in an empty owner.
  const void* data() const noexcept { return this->cached().data; }
  void* mutable_data() const noexcept { return this->cached().mutable_data; }

  Owner read_only() const { return make<Owner>(TB_RetainReadOnly, this->handle()); }
  bool is_only_reference() const noexcept { return TB_IsOnlyReference(this->handle()) == 1; }

  template <class Other, int32_t kOtherKind>
  bool shares_root(const Memory<Other, kOtherKind>& other) const noexcept {
    return TB_SharesRoot(this->handle(), other.handle()) == 1;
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

  [[noreturn]] void refuse(const char* reason) const {
    throw Error(TB_CODE_FAILED_PRECONDITION, "base: " + (reason + this->describe()));
  }
};

struct DeleteBuffer {
  void operator()(TB_Buffer* buffer) const { TB_DeleteBuffer(buffer); }
};

}  // namespace detail

using Buffer = std::unique_ptr<TB_Buffer, detail::DeleteBuffer>;

/// An empty buffer, for a call to fill.
inline Buffer new_buffer() {
  Buffer buffer(TB_NewBuffer());
  return buffer ? std::move(buffer) : throw std::bad_alloc();
}

/// A buffer that owns a copy of `bytes`.
inline Buffer new_buffer(std::string_view bytes) {
  Buffer buffer(TB_NewBufferFromString(bytes.data(), bytes.size()));
  return buffer ? std::move(buffer) : throw std::bad_alloc();
}

inline TB_MemoryStats memory_stats() { return detail::fill<TB_MemoryStats>(TB_GetMemoryStats); }

class Allocator : public detail::Handle<Allocator, TB_KIND_ALLOCATOR> {
 public:
  Allocator() noexcept {}

  /// Sets `struct_size` itself.
  static Allocator create(TB_AllocatorSpec spec, uint32_t flags = 0) {
    spec.struct_size = sizeof spec;
    return detail::make<Allocator>(TB_NewAllocator, &spec, flags);
  }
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
  static Storage map(const std::string& path, int64_t offset = 0, int64_t size = -1,
                     uint32_t flags = 0) {
    return detail::make<Storage>(TB_MapStorage, detail::c_text(path), offset, size, flags);
  }
  static Storage from_buffer(TB_Buffer& buffer, uint32_t flags = 0) {
    return detail::make<Storage>(TB_StorageFromBuffer, &buffer, flags);
  }

  /// The bytes as an array of `T`, inlined. Throws if they are misaligned for `T` or on a device,
  /// or read-only while `T` is not const.
  template <class T>
  T* base() const {
    return typed_data<T>();
  }

  size_t size() const noexcept { return cached().size; }
  TB_StorageInfo info() const { return detail::fill<TB_StorageInfo>(TB_GetStorageInfo, handle()); }
  Storage root() const { return detail::make<Storage>(TB_StorageRoot, handle()); }
  Storage slice(size_t offset, size_t length) const {
    return detail::make<Storage>(TB_SliceStorage, handle(), offset, length);
  }
  Buffer to_buffer() const {
    Buffer buffer = new_buffer();
    check(TB_StorageToBuffer(handle(), buffer.get()));
    return buffer;
  }
};

class ReleaseQueue : public detail::Handle<ReleaseQueue, TB_KIND_RELEASE_QUEUE> {
 public:
  ReleaseQueue() noexcept {}

  static ReleaseQueue create() { return detail::make<ReleaseQueue>(TB_NewReleaseQueue); }

  Storage wrap(void* data, size_t size, uint64_t token, uint32_t flags = 0) const {
    return detail::make<Storage>(TB_NewQueuedStorage, data, size, handle(), token, flags);
  }
  int descriptor() const noexcept { return TB_ReleaseQueueDescriptor(handle()); }
  std::vector<uint64_t> drain(int64_t timeout_ns = 0, size_t capacity = 256) const {
    std::vector<uint64_t> tokens(capacity);
    size_t count = 0;
    check(TB_DrainReleaseQueue(handle(), timeout_ns, tokens.data(), capacity, &count));
    tokens.resize(count);
    return tokens;
  }
};

using Dims = std::vector<int64_t>;

class Tensor : public detail::Memory<Tensor, TB_KIND_TENSOR> {
 public:
  Tensor() noexcept {}

  static Tensor allocate(int32_t dtype, const Dims& dims) {
    return detail::make<Tensor>(TB_AllocateTensor, dtype, dims.data(), detail::rank_of(dims));
  }
  static Tensor wrap(int32_t dtype, const Dims& dims, void* data, size_t length,
                     TB_Deallocator deallocator = nullptr, void* arg = nullptr) {
    return detail::make<Tensor>(TB_NewTensor, dtype, dims.data(), detail::rank_of(dims), data,
                                length, deallocator, arg);
  }
  /// Sets `struct_size` itself. With no storage, it allocates.
  static Tensor from_spec(TB_TensorSpec spec, const Storage& storage = {}) {
    spec.struct_size = sizeof spec;
    return detail::make<Tensor>(TB_NewTensorFromSpec, &spec, storage.handle());
  }
  static Tensor from_dlpack(DLManagedTensorVersioned* managed) {
    return detail::make<Tensor>(TB_FromDLPack, managed);
  }
  static Tensor from_dlpack(DLManagedTensor* managed) {
    return detail::make<Tensor>(TB_FromLegacyDLPack, managed);
  }
  static Tensor from_arrow(const ArrowSchema* schema, ArrowArray* array, uint32_t flags = 0) {
    return detail::make<Tensor>(TB_FromArrow, schema, array, flags);
  }

  /// The row-major elements, inlined. Throws if `T` is not the tensor's type, if they are strided,
  /// misaligned or on a device, or read-only while `T` is not const.
  template <class T>
  T* base() const {
    if (dtype() != dtype_of<std::remove_cv_t<T>>()) refuse("the type is not that of ");
    return typed_data<T>();
  }

  int32_t dtype() const noexcept { return cached().dtype; }
  int32_t rank() const noexcept { return TB_NumDims(handle()); }
  int64_t dim(int32_t axis) const noexcept { return TB_Dim(handle(), axis); }
  int64_t element_count() const noexcept { return TB_TensorElementCount(handle()); }
  int64_t byte_size() const noexcept { return TB_TensorByteSize(handle()); }
  TB_TensorSpec spec() const { return detail::fill<TB_TensorSpec>(TB_GetTensorSpec, handle()); }
  std::string name() const { return spec().name; }
  Dims dims() const { return per_axis(&TB_TensorSpec::dims); }
  Dims strides() const { return per_axis(&TB_TensorSpec::strides); }
  Storage storage() const { return detail::make<Storage>(TB_TensorStorage, handle()); }

  Tensor reshape(const Dims& to) const {
    return derive(TB_Reshape, to.data(), detail::rank_of(to));
  }
  /// No axes reverses them.
  Tensor transpose(const std::vector<int32_t>& axes = {}) const {
    return derive(TB_Transpose, axes.empty() ? nullptr : axes.data(), detail::rank_of(axes));
  }
  Tensor slice(int32_t axis, int64_t start, int64_t count, int64_t step = 1) const {
    return derive(TB_Slice, axis, start, count, step);
  }
  Tensor index(int32_t axis, int64_t position) const { return derive(TB_Index, axis, position); }
  Tensor broadcast(const Dims& to) const {
    return derive(TB_Broadcast, to.data(), detail::rank_of(to));
  }
  Tensor bitcast(int32_t to) const { return derive(TB_Bitcast, to); }
  Tensor rename(const std::string& to) const { return derive(TB_Rename, detail::c_text(to)); }

  /// A contiguous copy; 0 keeps the type.
  Tensor clone(int32_t to = 0, uint32_t flags = 0) const {
    return derive(TB_CloneTensor, to, flags);
  }
  void copy_from(const Tensor& from, uint32_t flags = 0) const {
    check(TB_CopyTensor(handle(), from.handle(), flags));
  }
  void read(void* to, size_t length) const { check(TB_TensorRead(handle(), to, length)); }
  void write(const void* from, size_t length) const {
    check(TB_TensorWrite(handle(), from, length));
  }
  void wait_for_read_ready(int64_t timeout_ns = -1) const {
    check(TB_TensorWaitForReadReady(handle(), timeout_ns, nullptr));
  }
  void wait_for_write_ready(int64_t timeout_ns = -1) const {
    check(TB_TensorWaitForWriteReady(handle(), timeout_ns, nullptr));
  }

  [[nodiscard]] DLManagedTensorVersioned* to_dlpack() const {
    DLManagedTensorVersioned* managed = nullptr;
    check(TB_ToDLPack(handle(), &managed));
    return managed;
  }
  [[nodiscard]] DLManagedTensor* to_legacy_dlpack() const {
    DLManagedTensor* managed = nullptr;
    check(TB_ToLegacyDLPack(handle(), &managed));
    return managed;
  }
  void to_arrow(ArrowSchema* schema, ArrowArray* array, uint32_t flags = 0) const {
    check(TB_ToArrow(handle(), flags, schema, array));
  }

 private:
  template <class Function, class... Arguments>
  Tensor derive(Function function, Arguments... arguments) const {
    return detail::make<Tensor>(function, handle(), arguments...);
  }

  Dims per_axis(const int64_t* TB_TensorSpec::* field) const {
    const TB_TensorSpec described = spec();
    return {described.*field, described.*field + described.rank};
  }
};

class File : public detail::Handle<File, TB_KIND_FILE> {
 public:
  File() noexcept {}

  static File open(const std::string& path, uint32_t flags = 0) {
    return detail::make<File>(TB_OpenFile, detail::c_text(path), flags);
  }
  /// These two set `struct_size` themselves.
  static File open(const std::string& path, TB_OpenOptions options) {
    options.struct_size = sizeof options;
    return detail::make<File>(TB_OpenFileWithOptions, detail::c_text(path), &options);
  }
  static File open(const Storage& storage, TB_OpenOptions options = {}) {
    options.struct_size = sizeof options;
    return detail::make<File>(TB_OpenFileFromStorage, storage.handle(), &options);
  }

  /// In the file's own order.
  std::vector<std::string> names() const {
    const int64_t count = tensor_count();
    std::vector<std::string> list(count > 0 ? static_cast<size_t>(count) : 0);
    for (size_t i = 0; i < list.size(); ++i) {
      list[i] = TB_FileTensorName(handle(), static_cast<int64_t>(i));
    }
    return list;
  }
  int64_t tensor_count() const noexcept { return TB_FileTensorCount(handle()); }
  /// -1 if there is no such tensor.
  int64_t index_of(const std::string& name) const {
    return TB_FileTensorIndex(handle(), detail::c_text(name));
  }
  Tensor tensor_at(int64_t index) const {
    return detail::make<Tensor>(TB_FileTensorAt, handle(), index);
  }
  TB_TensorSpec spec_at(int64_t index) const {
    return detail::fill<TB_TensorSpec>(TB_GetFileTensorSpec, handle(), index);
  }
  Tensor tensor(const std::string& name) const {
    return detail::make<Tensor>(TB_FindTensor, handle(), detail::c_text(name));
  }

  struct Metadata {
    std::string key;
    std::string value;
    bool is_json;
  };

  /// In the file's own order.
  std::vector<Metadata> metadata() const {
    std::vector<Metadata> entries;
    for (int64_t i = 0; i < TB_FileMetadataCount(handle()); ++i) {
      const auto entry = detail::fill<TB_Metadata>(TB_FileMetadataAt, handle(), i);
      entries.push_back(
          {{entry.key, entry.key_length}, {entry.value, entry.value_length}, entry.is_json != 0});
    }
    return entries;
  }
};

class Writer : public detail::Handle<Writer, TB_KIND_WRITER> {
 public:
  Writer() noexcept {}

  static Writer to_path(const std::string& path, int32_t format = 0, uint32_t flags = 0) {
    return detail::make<Writer>(TB_NewWriter, detail::c_text(path), format, flags);
  }
  static Writer to_memory(int32_t format, uint32_t flags = 0) {
    return detail::make<Writer>(TB_NewWriter, nullptr, format, flags);
  }

  void add_metadata(const std::string& key, const std::string& value) const {
    check(TB_WriterAddMetadata(handle(), detail::c_text(key), detail::c_text(value)));
  }
  void declare(const std::string& name, int32_t dtype, const Dims& dims) const {
    check(TB_WriterDeclareTensor(handle(), detail::c_text(name), dtype, dims.data(),
                                 detail::rank_of(dims)));
  }
  void write(const std::string& name, const Tensor& tensor, uint32_t flags = 0) const {
    check(TB_WriterWriteTensor(handle(), detail::c_text(name), tensor.handle(), flags));
  }
  void commit() const { check(TB_WriterCommit(handle(), nullptr)); }
  Buffer commit_to_buffer() const {
    Buffer buffer = new_buffer();
    check(TB_WriterCommit(handle(), buffer.get()));
    return buffer;
  }
};

/// Saves the tensors under their own names.
inline void save(const std::string& path, const std::vector<Tensor>& tensors, uint32_t flags = 0) {
  std::vector<TB_Tensor> handles;
  handles.reserve(tensors.size());
  for (const Tensor& tensor : tensors) handles.push_back(tensor.handle());
  check(TB_SaveFile(detail::c_text(path), handles.data(), handles.size(), flags));
}

}  // namespace v1
}  // namespace tensorbuf

#endif
