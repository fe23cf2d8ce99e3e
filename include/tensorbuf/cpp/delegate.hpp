// Delegates, and writing one as a C++ class.
#ifndef TENSORBUF_CPP_DELEGATE_HPP_
#define TENSORBUF_CPP_DELEGATE_HPP_

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <string>

#include "tensorbuf/cpp/fence.hpp"
#include "tensorbuf/cpp/storage.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

/// The callbacks of TB_DelegateSpec. They may throw, and may run on several threads at once. A copy
/// returns no fence if it has finished.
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

class Delegate : public detail::Handle<Delegate, TB_KIND_DELEGATE> {
 public:
  Delegate() noexcept {}

  /// The backend is destroyed when the delegate's handles and all its storages are gone.
  TENSORBUF_IN_CALLERS_MODULE static Delegate create(const std::string& name,
                                                     std::unique_ptr<Backend> backend,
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

  /// A storage for a new buffer.
  Storage allocate(size_t size, const Allocator& host = {}, uint32_t flags = 0) const {
    return wrap(TB_NO_BUFFER_HANDLE, size, host, flags);
  }
  /// A storage for an existing buffer, whose bytes count as the newest.
  Storage wrap(int64_t buffer_handle, size_t size, const Allocator& host = {},
               uint32_t flags = 0) const {
    return detail::make<Storage>(TB_NewDelegateStorage, handle(), buffer_handle, size,
                                 host.handle(), flags);
  }
  /// Gives a host storage or tensor a buffer, by default a new one.
  template <class Owner, int32_t kKind>
  void bind(const detail::Memory<Owner, kKind>& memory,
            int64_t buffer_handle = TB_NO_BUFFER_HANDLE) const {
    check(TB_BindDelegate(memory.handle(), handle(), buffer_handle));
  }

 private:
  static Backend& backend_at(void* arg) { return *static_cast<Backend*>(arg); }
};

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
