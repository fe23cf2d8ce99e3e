#ifndef TENSORBUF_TENSORBUF_HPP_
#define TENSORBUF_TENSORBUF_HPP_
#include <complex>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#include "tensorbuf/tensorbuf.h"
#if defined(_LIBCPP_VERSION)
#define TENSORBUF_CPP_ABI v1_libcxx
#elif defined(_GLIBCXX_DEBUG)
#define TENSORBUF_CPP_ABI v1_debug
#elif _GLIBCXX_USE_CXX11_ABI
#define TENSORBUF_CPP_ABI v1
#else
#define TENSORBUF_CPP_ABI v1_cxx98
#endif
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
class Error : public std::runtime_error {
 public:
  Error(int32_t code, const std::string& message)
      : std::runtime_error(message), code_(code == TB_CODE_OK ? int32_t{TB_CODE_UNKNOWN} : code) {}
  int32_t code() const noexcept { return code_; }
 private:
  int32_t code_;
};
inline void check(TB_Status status) {
  if (status == 0) return;
  char message[TB_MESSAGE_CAPACITY];
  throw Error(TB_GetCode(status), TB_Message(status, message, sizeof message));
}
namespace detail {
template <class Owner, class Function, class... Arguments>
Owner make(Function function, Arguments... arguments) {
  TB_Handle handle = 0;
  check(function(arguments..., &handle));
  return Owner::adopt(handle);
}
template <class Struct, class Function, class... Arguments>
Struct fill(Function function, Arguments... arguments) {
  Struct value{};
  value.struct_size = sizeof value;
  check(function(arguments..., &value));
  return value;
}
template <class Function>
std::optional<std::string> text_of(Function function, TB_Handle handle) {
  std::string text;
  for (;;) {
    const int64_t length = function(handle, text.data(), text.size() + 1);
    if (length < 0) return std::nullopt;
    const bool is_whole = static_cast<size_t>(length) <= text.size();
    text.resize(static_cast<size_t>(length));
    if (is_whole) return text;
  }
}
inline int poll_descriptor(TB_Handle fence_or_queue) {
  int32_t lent = -1;
  check(TB_GetPollDescriptor(fence_or_queue, &lent));
  return lent;
}
inline std::string decimal(size_t number) {
  return (number > 9 ? decimal(number / 10) : "") + static_cast<char>('0' + number % 10);
}
inline void check_length(const char* name, size_t length, size_t expected) {
  if (length == expected) return;
  throw Error(TB_CODE_INVALID_ARGUMENT,
              std::string(name) + " must have " + decimal(expected) + " items");
}
template <class Item>
int32_t rank_of(const std::vector<Item>& list) {
  return list.size() > INT32_MAX ? INT32_MAX : static_cast<int32_t>(list.size());
}
inline const char* c_text(const std::string& text) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(TB_CODE_INVALID_ARGUMENT, "a path, name or value holds a NUL");
}
template <class Owner, int32_t kKind>
class Handle {
 public:
  static Owner adopt(TB_Handle handle) {
    Owner owner;
    if (handle == 0) return owner;
    if (TB_HandleKind(handle) != kKind) {
      throw Error(TB_CODE_INVALID_ARGUMENT, "the handle is not live, or is of another kind");
    }
    owner.handle_ = handle;
    return owner;
  }
  static Owner retain(TB_Handle handle) {
    Handle retained;
    check(TB_Retain(handle, &retained.handle_));
    Owner owner = adopt(retained.handle_);
    retained.handle_ = 0;
    return owner;
  }
  TB_Handle handle() const noexcept { return handle_; }
  [[nodiscard]] TB_Handle detach() noexcept { return std::exchange(handle_, 0); }
  void reset() { TB_Release(detach()); }
  explicit operator bool() const noexcept { return handle_ != 0; }
  std::string describe() const { return text_of(TB_Describe, handle_).value_or("no handle"); }
 protected:
  Handle() = default;
  Handle(const Handle& other) {
    if (other.handle_ != 0) check(TB_Retain(other.handle_, &handle_));
  }
  Handle(Handle&& other) noexcept : handle_(other.detach()) {}
  Handle& operator=(const Handle& other) {
    if (this != &other) *this = Handle(other);
    return *this;
  }
  Handle& operator=(Handle&& other) noexcept {
    Handle old(std::move(other));
    std::swap(handle_, old.handle_);
    return *this;
  }
  ~Handle() {
    if (handle_ != 0) TB_Release(handle_);
  }
 private:
  TB_Handle handle_ = 0;
};
}
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
inline TB_MemoryStats memory_stats() { return detail::fill<TB_MemoryStats>(TB_GetMemoryStats); }
class Allocator : public detail::Handle<Allocator, TB_KIND_ALLOCATOR> {
 public:
  Allocator() noexcept {}
  static Allocator create(TB_AllocatorSpec spec, uint32_t flags = 0) {
    spec.struct_size = sizeof spec;
    return detail::make<Allocator>(TB_NewAllocator, &spec, flags);
  }
  static Allocator pool(size_t max_idle_bytes) {
    return detail::make<Allocator>(TB_NewPoolAllocator, max_idle_bytes);
  }
};
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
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
using Dims = std::vector<int64_t>;
using PartialShape = std::optional<Dims>;
inline bool shapes_are_compatible(const PartialShape& first, const PartialShape& second) {
  if (!first || !second) return true;
  return TB_ShapesAreCompatible(first->data(), detail::rank_of(*first), second->data(),
                                detail::rank_of(*second)) == 1;
}
struct Quantization {
  std::vector<float> scales{};
  std::vector<int64_t> zero_points{};
  int32_t axis = 0;
  int64_t block_size = 0;
};
struct SparseLevel {
  static SparseLevel dense(int32_t size) { return {TB_SPARSE_LEVEL_DENSE, size}; }
  static SparseLevel csr(std::vector<int32_t> segments, std::vector<int32_t> indices,
                         int32_t size = 0) {
    return {TB_SPARSE_LEVEL_CSR, size, std::move(segments), std::move(indices)};
  }
  int32_t format = TB_SPARSE_LEVEL_DENSE;
  int32_t dense_size = 0;
  std::vector<int32_t> segments{};
  std::vector<int32_t> indices{};
};
struct Sparsity {
  std::vector<SparseLevel> levels{};
  std::vector<int32_t> traversal_order{};
  std::vector<int32_t> block_map{};
};
struct Description {
  int32_t dtype = 0;
  Dims dims{};
  std::string name{};
  uint32_t flags = 0;
  Dims signature{};
  std::optional<Quantization> quantization{};
  std::optional<Sparsity> sparsity{};
  size_t string_capacity = 0;
};
namespace detail {
template <class Item>
const Item* data_or_null(const std::vector<Item>& list) {
  return list.empty() ? nullptr : list.data();
}
template <class Item, class Count>
std::vector<Item> list_of(const Item* items, Count count) {
  return std::vector<Item>(items, items + count);
}
inline TB_Quantization to_c(const Quantization& from) {
  if (!from.zero_points.empty())
    check_length("zero_points", from.zero_points.size(), from.scales.size());
  return {sizeof(TB_Quantization),
          from.scales.data(),
          data_or_null(from.zero_points),
          from.scales.size(),
          from.block_size,
          from.axis,
          0};
}
inline Quantization from_c(const TB_Quantization& from) {
  return {list_of(from.scales, from.count), list_of(from.zero_points, from.count), from.axis,
          from.block_size};
}
inline Sparsity from_c(const TB_Sparsity& from) {
  Sparsity sparsity{{},
                    list_of(from.traversal_order, from.level_count),
                    list_of(from.block_map, from.block_map_count)};
  for (const TB_SparseLevel& level : list_of(from.levels, from.level_count)) {
    sparsity.levels.push_back({level.format, level.dense_size,
                               list_of(level.segments, level.segment_count),
                               list_of(level.indices, level.index_count)});
  }
  return sparsity;
}
class SpecOf {
 public:
  explicit SpecOf(const Description& from) {
    if (!from.signature.empty()) check_length("signature", from.signature.size(), from.dims.size());
    spec_.struct_size = sizeof spec_;
    spec_.dtype = from.dtype;
    spec_.rank = rank_of(from.dims);
    spec_.dims = from.dims.data();
    spec_.name = c_text(from.name);
    spec_.flags = from.flags;
    spec_.signature = data_or_null(from.signature);
    spec_.string_capacity = from.string_capacity;
    if (from.quantization) spec_.quantization = &(quantization_ = to_c(*from.quantization));
    if (from.sparsity) set_sparsity(*from.sparsity);
  }
  SpecOf(const SpecOf&) = delete;
  SpecOf& operator=(const SpecOf&) = delete;
  const TB_TensorSpec* get() const { return &spec_; }
 private:
  void set_sparsity(const Sparsity& from) {
    check_length("traversal_order", from.traversal_order.size(), from.levels.size());
    for (const SparseLevel& level : from.levels) {
      levels_.push_back({level.format, level.dense_size, data_or_null(level.segments),
                         level.segments.size(), data_or_null(level.indices), level.indices.size()});
    }
    sparsity_ = {sizeof sparsity_,        rank_of(levels_),
                 rank_of(from.block_map), from.traversal_order.data(),
                 from.block_map.data(),   levels_.data()};
    spec_.sparsity = &sparsity_;
  }
  TB_TensorSpec spec_{};
  TB_Quantization quantization_{};
  TB_Sparsity sparsity_{};
  std::vector<TB_SparseLevel> levels_;
};
}
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
namespace detail {
struct DeleteBuffer {
  void operator()(TB_Buffer* buffer) const { TB_DeleteBuffer(buffer); }
};
}
using Buffer = std::unique_ptr<TB_Buffer, detail::DeleteBuffer>;
inline Buffer new_buffer() {
  Buffer buffer(TB_NewBuffer());
  return buffer ? std::move(buffer) : throw std::bad_alloc();
}
inline Buffer new_buffer(std::string_view bytes) {
  Buffer buffer(TB_NewBufferFromString(bytes.data(), bytes.size()));
  return buffer ? std::move(buffer) : throw std::bad_alloc();
}
namespace detail {
template <class Function, class... Arguments>
Buffer fill_buffer(Function function, Arguments... arguments) {
  Buffer buffer = new_buffer();
  check(function(arguments..., buffer.get()));
  return buffer;
}
}
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
namespace detail {
template <class Owner, int32_t kKind>
class Memory : public Handle<Owner, kKind> {
 public:
  const void* data() const noexcept {
    return (kKind == TB_KIND_TENSOR ? TB_TensorData : TB_StorageData)(this->handle());
  }
  void* mutable_data() const noexcept {
    return (kKind == TB_KIND_TENSOR ? TB_TensorMutableData : TB_StorageMutableData)(this->handle());
  }
  Owner read_only() const { return make<Owner>(TB_RetainReadOnly, this->handle()); }
  bool is_only_reference() const noexcept { return TB_IsOnlyReference(this->handle()) == 1; }
  template <class Other, int32_t kOtherKind>
  bool shares_root(const Memory<Other, kOtherKind>& other) const noexcept {
    return TB_SharesRoot(this->handle(), other.handle()) == 1;
  }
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
};
}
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
  static Storage map(const std::string& path, int64_t offset = 0, int64_t size = -1,
                     uint32_t flags = 0) {
    return detail::make<Storage>(TB_MapStorage, detail::c_text(path), offset, size, flags);
  }
  static Storage from_buffer(TB_Buffer& buffer, uint32_t flags = 0) {
    return detail::make<Storage>(TB_StorageFromBuffer, &buffer, flags);
  }
  static Storage import_shared(const SharedRange& range, uint32_t flags = 0) {
    return detail::make<Storage>(TB_ImportSharedStorage, range.descriptor, range.offset, range.size,
                                 flags);
  }
  template <class T>
  T* base() const {
    return typed_data<T>();
  }
  size_t size() const noexcept { return *this ? static_cast<size_t>(TB_StorageSize(handle())) : 0; }
  TB_StorageInfo info() const { return detail::fill<TB_StorageInfo>(TB_GetStorageInfo, handle()); }
  Storage root() const { return detail::make<Storage>(TB_StorageRoot, handle()); }
  Storage slice(size_t offset, size_t length) const {
    return detail::make<Storage>(TB_SliceStorage, handle(), offset, length);
  }
  Buffer to_buffer() const { return detail::fill_buffer(TB_StorageToBuffer, handle()); }
  [[nodiscard]] SharedRange export_shared() const {
    SharedRange range{};
    check(TB_ExportSharedStorage(handle(), &range.descriptor, &range.offset, &range.size));
    return range;
  }
};
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
class Fence : public detail::Handle<Fence, TB_KIND_FENCE> {
 public:
  Fence() noexcept {}
  bool is_done() const noexcept { return TB_FenceIsDone(handle()) == 1; }
  void wait(int64_t timeout_ns = -1) const { check(TB_WaitForFence(handle(), timeout_ns)); }
  int descriptor() const { return detail::poll_descriptor(handle()); }
  template <class Callback>
  void on_done(Callback callback, uint32_t flags = 0) const {
    auto owned = std::make_unique<Callback>(std::move(callback));
    const auto run = [](TB_Status result, void* arg) {
      (*std::unique_ptr<Callback>(static_cast<Callback*>(arg)))(result);
    };
    check(TB_OnFenceDone(handle(), run, owned.get(), flags));
    [[maybe_unused]] const auto* given_to_the_library = owned.release();
  }
};
class Signal : public detail::Handle<Signal, TB_KIND_SIGNAL> {
 public:
  Signal() noexcept {}
  void succeed() const { check(TB_SignalFence(handle(), 0)); }
  void fail(const Error& error) const {
    check(TB_SignalFence(handle(), TB_NewStatus(error.code(), error.what())));
  }
};
inline std::pair<Signal, Fence> new_fence() {
  TB_Signal signal = 0;
  TB_Fence fence = 0;
  check(TB_NewFence(&signal, &fence));
  return {Signal::adopt(signal), Fence::adopt(fence)};
}
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
class Backend {
 public:
  virtual ~Backend() = default;
  virtual int64_t allocate(size_t /*size*/) {
    throw Error(TB_CODE_UNIMPLEMENTED, "the backend has no allocate");
  }
  virtual Fence copy_from(const TB_DelegateCopy& copy) = 0;
  virtual Fence copy_to(const TB_DelegateCopy& /*copy*/) {
    throw Error(TB_CODE_UNIMPLEMENTED, "the backend has no copy_to");
  }
  virtual void free_buffer(int64_t /*buffer_handle*/) noexcept {}
};
namespace detail {
template <class Work>
TB_Status status_of(Work work) {
  try {
    work();
    return 0;
  } catch (const Error& error) {
    return TB_NewStatus(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return TB_CODE_RESOURCE_EXHAUSTED;
  } catch (const std::exception& error) {
    return TB_NewStatus(TB_CODE_UNKNOWN, error.what());
  } catch (...) {
    if (!std::current_exception()) throw;
    return TB_CODE_UNKNOWN;
  }
}
}
class Delegate : public detail::Handle<Delegate, TB_KIND_DELEGATE> {
 public:
  Delegate() noexcept {}
  static Delegate create(const std::string& name, std::unique_ptr<Backend> backend,
                         uint32_t flags = 0) {
    if (!backend) throw Error(TB_CODE_INVALID_ARGUMENT, "backend is null");
    TB_DelegateSpec spec{};
    spec.struct_size = sizeof spec;
    spec.name = detail::c_text(name);
    spec.allocate = [](size_t size, void* arg, int64_t* buffer) {
      return detail::status_of([&] { *buffer = backend_at(arg).allocate(size); });
    };
    spec.copy_from = [](TB_DelegateCopy* copy, void* arg) {
      return detail::status_of([&] { copy->pending = backend_at(arg).copy_from(*copy).detach(); });
    };
    spec.copy_to = [](TB_DelegateCopy* copy, void* arg) {
      return detail::status_of([&] { copy->pending = backend_at(arg).copy_to(*copy).detach(); });
    };
    spec.free_buffer = [](int64_t buffer, void* arg) { backend_at(arg).free_buffer(buffer); };
    spec.destroy = [](void* arg) { delete &backend_at(arg); };
    spec.arg = backend.get();
    auto delegate = detail::make<Delegate>(TB_NewDelegate, &spec, flags);
    [[maybe_unused]] const auto* given_to_the_library = backend.release();
    return delegate;
  }
  TB_DelegateSpec spec() const {
    return detail::fill<TB_DelegateSpec>(TB_GetDelegateSpec, handle());
  }
  Storage allocate(size_t size, const Allocator& host = {}, uint32_t flags = 0) const {
    return wrap(TB_NO_BUFFER_HANDLE, size, host, flags);
  }
  Storage wrap(int64_t buffer_handle, size_t size, const Allocator& host = {},
               uint32_t flags = 0) const {
    return detail::make<Storage>(TB_NewDelegateStorage, handle(), buffer_handle, size,
                                 host.handle(), flags);
  }
  template <class Owner, int32_t kKind>
  void bind(const detail::Memory<Owner, kKind>& memory,
            int64_t buffer_handle = TB_NO_BUFFER_HANDLE) const {
    check(TB_BindDelegate(memory.handle(), handle(), buffer_handle));
  }
 private:
  static Backend& backend_at(void* arg) { return *static_cast<Backend*>(arg); }
};
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
struct CopyOptions {
  std::vector<float> scales{};
  std::vector<float> biases{};
  int32_t axis = 0;
  uint32_t flags = 0;
  int32_t max_threads = 0;
};
inline int32_t max_threads() noexcept { return TB_MaxThreads(); }
inline void set_max_threads(int32_t count) { check(TB_SetMaxThreads(count)); }
struct DeviceLocation {
  int64_t buffer_handle;
  size_t offset;
};
namespace detail {
inline TB_CopyOptions to_c(const CopyOptions& from) {
  const size_t count = from.scales.empty() ? from.biases.size() : from.scales.size();
  if (!from.biases.empty()) check_length("biases", from.biases.size(), count);
  return {sizeof(TB_CopyOptions),    from.flags, from.max_threads, data_or_null(from.scales),
          data_or_null(from.biases), count,      from.axis,        0};
}
struct StringList {
  template <class Strings>
  StringList(const Strings& strings, const Dims& dims) {
    for (const auto& item : strings) {
      const std::string_view text = item;
      bytes += text;
      lengths.push_back(text.size());
    }
    const char* next = bytes.data();
    for (const size_t length : lengths) data.push_back(std::exchange(next, next + length));
    size_t count = 1;
    for (const int64_t dim : dims) {
      if (dim < 0) return;
      count *= static_cast<size_t>(dim);
    }
    check_length("strings", data.size(), count);
  }
  std::string bytes;
  std::vector<const char*> data;
  std::vector<size_t> lengths;
};
}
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
  static Tensor create(const Description& description, const Storage& storage = {}) {
    return detail::make<Tensor>(TB_NewTensorFromSpec, detail::SpecOf(description).get(),
                                storage.handle());
  }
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
  static Tensor from_proto(const void* data, size_t length, size_t max_implied_bytes = 0) {
    return detail::make<Tensor>(TB_FromTensorProto, data, length, max_implied_bytes);
  }
  template <class Strings = std::vector<std::string_view>>
  static Tensor from_strings(const Dims& dims, const Strings& strings) {
    const detail::StringList list(strings, dims);
    return detail::make<Tensor>(TB_NewStringTensor, dims.data(), detail::rank_of(dims),
                                list.data.data(), list.lengths.data());
  }
  static Tensor from_tflite_strings(const Dims& dims, const void* data, size_t length) {
    return detail::make<Tensor>(TB_FromTFLiteStrings, dims.data(), detail::rank_of(dims), data,
                                length);
  }
  template <class T>
  T* base() const {
    if (const int32_t wanted = dtype_of<std::remove_cv_t<T>>(); wanted != dtype()) {
      const char* type_name = TB_TypeName(wanted);
      refuse((type_name ? type_name : "this") + std::string(" is not the type of "));
    }
    if (!(std::is_const_v<T> ? data() : mutable_data())) {
      check_is_ready(std::is_const_v<T> ? TB_ACCESS_READ : TB_ACCESS_WRITE);
    }
    return typed_data<T>();
  }
  int32_t dtype() const noexcept { return TB_TensorType(handle()); }
  int32_t rank() const noexcept { return TB_NumDims(handle()); }
  int64_t dim(int32_t axis) const noexcept { return TB_Dim(handle(), axis); }
  int64_t element_count() const noexcept { return TB_TensorElementCount(handle()); }
  int64_t byte_size() const noexcept { return TB_TensorByteSize(handle()); }
  TB_TensorSpec spec() const { return detail::fill<TB_TensorSpec>(TB_GetTensorSpec, handle()); }
  std::string name() const { return spec().name; }
  Dims dims() const { return per_axis(&TB_TensorSpec::dims); }
  Dims strides() const { return per_axis(&TB_TensorSpec::strides); }
  std::string unique_name() const {
    return detail::text_of(TB_TensorUniqueName, handle()).value_or("");
  }
  bool is_variable() const { return (spec().flags & TB_TENSOR_VARIABLE) != 0; }
  PartialShape signature() const {
    const TB_TensorSpec described = spec();
    if ((described.flags & TB_TENSOR_UNKNOWN_RANK) != 0) return std::nullopt;
    return detail::list_of(described.signature ? described.signature : described.dims,
                           described.rank);
  }
  std::optional<Quantization> quantization() const {
    const TB_Quantization* described = spec().quantization;
    return described ? std::optional(detail::from_c(*described)) : std::nullopt;
  }
  std::optional<Sparsity> sparsity() const {
    const TB_Sparsity* described = spec().sparsity;
    return described ? std::optional(detail::from_c(*described)) : std::nullopt;
  }
  Storage storage() const { return detail::make<Storage>(TB_TensorStorage, handle()); }
  Tensor reshape(const Dims& to) const {
    return derive(TB_Reshape, to.data(), detail::rank_of(to));
  }
  Tensor transpose(const std::vector<int32_t>& axes = {}) const {
    return derive(TB_Transpose, detail::data_or_null(axes), detail::rank_of(axes));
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
  Tensor raw_view() const { return derive(TB_RawView); }
  Tensor with_quantization(const Quantization& to) const {
    const TB_Quantization parameters = detail::to_c(to);
    return derive(TB_WithQuantization, &parameters);
  }
  Tensor clone(int32_t to = 0, uint32_t flags = 0) const {
    return derive(TB_CloneTensor, to, flags);
  }
  Tensor resize(const Dims& to) const { return derive(TB_Resize, to.data(), detail::rank_of(to)); }
  void copy_from(const Tensor& from, uint32_t flags = 0) const {
    check(TB_CopyTensor(handle(), from.handle(), flags));
  }
  void copy_from(const Tensor& from, const CopyOptions& options) const {
    const TB_CopyOptions converted = detail::to_c(options);
    check(TB_CopyTensorWithOptions(handle(), from.handle(), &converted));
  }
  void read(void* to, size_t length) const { check(TB_TensorRead(handle(), to, length)); }
  void write(const void* from, size_t length) const {
    check(TB_TensorWrite(handle(), from, length));
  }
  void reset_variable() const { check(TB_ResetVariable(handle())); }
  std::string_view string_at(int64_t position) const {
    const char* text = nullptr;
    size_t length = 0;
    check(TB_TensorStringAt(handle(), position, &text, &length));
    return {text, length};
  }
  template <class Strings = std::vector<std::string_view>>
  void write_strings(const Strings& strings) const {
    const detail::StringList list(strings, dims());
    check(TB_TensorWriteStrings(handle(), list.data.data(), list.lengths.data()));
  }
  void wait_for_read_ready(int64_t timeout_ns = -1) const {
    check(TB_TensorWaitForReadReady(handle(), timeout_ns, nullptr));
  }
  void wait_for_write_ready(int64_t timeout_ns = -1) const {
    check(TB_TensorWaitForWriteReady(handle(), timeout_ns, nullptr));
  }
  void wait_for_access(int32_t access, int64_t timeout_ns = -1) const {
    check(TB_TensorWaitForAccess(handle(), access, timeout_ns));
  }
  Tensor attach_fence(const Fence& fence, int32_t access) const {
    return derive(TB_TensorAttachFence, fence.handle(), access);
  }
  int64_t version() const noexcept { return TB_TensorVersion(handle()); }
  bool has_changed() const noexcept { return TB_TensorHasChanged(handle()) == 1; }
  void set_changed(bool changed = true) const { check(TB_TensorSetChanged(handle(), changed)); }
  Delegate delegate() const { return detail::make<Delegate>(TB_TensorDelegate, handle()); }
  int64_t buffer_handle() const noexcept { return TB_TensorBufferHandle(handle()); }
  DeviceLocation wait_for_device_ready(const Delegate& device, int32_t access,
                                       int64_t timeout_ns = -1) const {
    DeviceLocation at{};
    check(TB_TensorWaitForDeviceReady(handle(), device.handle(), access, timeout_ns,
                                      &at.buffer_handle, &at.offset));
    return at;
  }
  bool is_stale() const noexcept { return TB_TensorIsStale(handle()) == 1; }
  void set_stale() const { check(TB_TensorSetStale(handle())); }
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
  Buffer to_proto() const { return detail::fill_buffer(TB_ToTensorProto, handle()); }
  Buffer tensor_description() const {
    return detail::fill_buffer(TB_FillTensorDescription, handle());
  }
  Buffer to_tflite_strings() const { return detail::fill_buffer(TB_ToTFLiteStrings, handle()); }
 private:
  template <class Function, class... Arguments>
  Tensor derive(Function function, Arguments... arguments) const {
    return detail::make<Tensor>(function, handle(), arguments...);
  }
  void check_is_ready(int32_t access) const {
    if (is_stale()) refuse("wait first, since the host's bytes are stale in ");
    const TB_Status status = TB_TensorWaitForAccess(handle(), access, 0);
    if (TB_GetCode(status) == TB_CODE_DEADLINE_EXCEEDED) {
      refuse("wait first, since work is pending on ");
    }
    if (!data()) check(status);
  }
  Dims per_axis(const int64_t* TB_TensorSpec::* field) const {
    const TB_TensorSpec described = spec();
    return detail::list_of(described.*field, described.rank);
  }
};
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
inline TB_ArenaRequest transient(size_t size, int64_t first_use, int64_t last_use,
                                 size_t alignment = 0) {
  return {size, alignment, first_use, last_use, 0, 0};
}
inline TB_ArenaRequest persistent(size_t size, size_t alignment = 0) {
  return {size, alignment, 0, 0, TB_ARENA_PERSISTENT, 0};
}
struct ArenaPlan {
  std::vector<size_t> offsets;
  size_t size;
};
inline ArenaPlan plan_arena(const std::vector<TB_ArenaRequest>& requests) {
  ArenaPlan plan{std::vector<size_t>(requests.size()), 0};
  check(TB_PlanArena(requests.data(), requests.size(), plan.offsets.data(), &plan.size));
  return plan;
}
class Arena : public detail::Handle<Arena, TB_KIND_ARENA> {
 public:
  Arena() noexcept {}
  static Arena create(const std::vector<TB_ArenaRequest>& requests, const Allocator& allocator = {},
                      uint32_t flags = 0) {
    return detail::make<Arena>(TB_NewArena, requests.data(), requests.size(), allocator.handle(),
                               flags);
  }
  int64_t size() const noexcept { return TB_ArenaSize(handle()); }
  int64_t offset(int64_t index) const noexcept { return TB_ArenaOffset(handle(), index); }
  Tensor tensor(int64_t index, const Description& description) const {
    return detail::make<Tensor>(TB_NewArenaTensor, handle(), index,
                                detail::SpecOf(description).get());
  }
};
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
class File : public detail::Handle<File, TB_KIND_FILE> {
 public:
  File() noexcept {}
  static File open(const std::string& path, uint32_t flags = 0) {
    return detail::make<File>(TB_OpenFile, detail::c_text(path), flags);
  }
  static File open(const std::string& path, TB_OpenOptions options) {
    options.struct_size = sizeof options;
    return detail::make<File>(TB_OpenFileWithOptions, detail::c_text(path), &options);
  }
  static File open(const Storage& storage, TB_OpenOptions options = {}) {
    options.struct_size = sizeof options;
    return detail::make<File>(TB_OpenFileFromStorage, storage.handle(), &options);
  }
  std::vector<std::string> names() const {
    const int64_t count = tensor_count();
    std::vector<std::string> list(count > 0 ? static_cast<size_t>(count) : 0);
    for (size_t i = 0; i < list.size(); ++i) {
      list[i] = TB_FileTensorName(handle(), static_cast<int64_t>(i));
    }
    return list;
  }
  int64_t tensor_count() const noexcept { return TB_FileTensorCount(handle()); }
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
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
class ReleaseQueue : public detail::Handle<ReleaseQueue, TB_KIND_RELEASE_QUEUE> {
 public:
  ReleaseQueue() noexcept {}
  static ReleaseQueue create() { return detail::make<ReleaseQueue>(TB_NewReleaseQueue); }
  Storage wrap(void* data, size_t size, uint64_t token, uint32_t flags = 0) const {
    return detail::make<Storage>(TB_NewQueuedStorage, data, size, handle(), token, flags);
  }
  int descriptor() const { return detail::poll_descriptor(handle()); }
  std::vector<uint64_t> drain(int64_t timeout_ns, size_t capacity = 256) const {
    std::vector<uint64_t> tokens(capacity);
    size_t count = 0;
    check(TB_DrainReleaseQueue(handle(), timeout_ns, tokens.data(), capacity, &count));
    tokens.resize(count);
    return tokens;
  }
};
}
}
namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {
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
  Buffer commit_to_buffer() const { return detail::fill_buffer(TB_WriterCommit, handle()); }
};
inline void save(const std::string& path, const std::vector<Tensor>& tensors, uint32_t flags = 0) {
  std::vector<TB_Tensor> handles;
  handles.reserve(tensors.size());
  for (const Tensor& tensor : tensors) handles.push_back(tensor.handle());
  check(TB_SaveFile(detail::c_text(path), handles.data(), handles.size(), flags));
}
}
}
#endif
