// Errors, and what the owners of all kinds of handle share.
#ifndef TENSORBUF_CPP_OWNER_HPP_
#define TENSORBUF_CPP_OWNER_HPP_

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tensorbuf/tensorbuf.h"

// The loader merges inline functions of equal name across modules, so the name says what their
// layouts depend on: the standard library, and the last release that changed one.
#if defined(_LIBCPP_VERSION)
#define TENSORBUF_CPP_ABI v2_libcxx
#elif defined(_GLIBCXX_DEBUG)
#define TENSORBUF_CPP_ABI v2_debug
#elif _GLIBCXX_USE_CXX11_ABI
#define TENSORBUF_CPP_ABI v2
#else
#define TENSORBUF_CPP_ABI v2_cxx98
#endif

// For a function whose lambdas become callbacks. If the loader merged it with another module's
// copy, the library would keep that module loaded, and not the one with the caller's code.
#ifdef _WIN32
#define TENSORBUF_IN_CALLERS_MODULE
#else
#define TENSORBUF_IN_CALLERS_MODULE __attribute__((visibility("hidden")))
#endif

// For a method that lends what its object owns. Clang then warns if the object is a temporary.
#if __has_cpp_attribute(clang::lifetimebound)
#define TENSORBUF_LENDS [[clang::lifetimebound]]
#else
#define TENSORBUF_LENDS
#endif

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

class Error : public std::runtime_error {
 public:
  Error(int32_t code, const std::string& message)
      : std::runtime_error(message), code_(code == TB_CODE_OK ? int32_t{TB_CODE_UNKNOWN} : code) {}

  /// A TB_CODE_*, and never TB_CODE_OK.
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

// Calls a C function that writes text as snprintf does. Nothing for a bad handle.
template <class Function>
std::optional<std::string> text_of(Function function, TB_Handle handle) {
  std::string text;
  // A description can grow between two calls.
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

// GCC's std::to_string has a unique static table, which would keep a plugin from unloading.
inline std::string decimal(size_t number) {
  return (number > 9 ? decimal(number / 10) : "") + static_cast<char>('0' + number % 10);
}

// The C function cannot know a list's length, and would read past a short one.
inline void check_length(const char* name, size_t length, size_t expected) {
  if (length == expected) return;
  throw Error(TB_CODE_INVALID_ARGUMENT,
              std::string(name) + " must have " + decimal(expected) + " items");
}

template <class Item>
int32_t rank_of(const std::vector<Item>& list) {
  return list.size() > INT32_MAX ? INT32_MAX : static_cast<int32_t>(list.size());
}

// The reverse of check(), for callbacks.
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
    // A thread that is ending unwinds with no exception object, and must go on.
    if (!std::current_exception()) throw;
    return TB_CODE_UNKNOWN;
  }
}

// A C string would end at the NUL, and so name another file or tensor.
inline const char* c_text(const std::string& text) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(TB_CODE_INVALID_ARGUMENT, "a path, name or value holds a NUL");
}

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
  // The old handle goes last, since its deallocator may destroy `other`.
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

}  // namespace detail

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
