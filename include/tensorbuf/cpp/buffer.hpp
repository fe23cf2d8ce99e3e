// Owning a TB_Buffer.
#ifndef TENSORBUF_CPP_BUFFER_HPP_
#define TENSORBUF_CPP_BUFFER_HPP_

#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "tensorbuf/cpp/owner.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

namespace detail {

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

namespace detail {

// Calls a C function whose last parameter is a buffer to fill.
template <class Function, class... Arguments>
Buffer fill_buffer(Function function, Arguments... arguments) {
  Buffer buffer = new_buffer();
  check(function(arguments..., buffer.get()));
  return buffer;
}

}  // namespace detail

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
