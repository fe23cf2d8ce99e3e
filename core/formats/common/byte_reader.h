// Reading a file's bytes in order, never past their end.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/base/error.h"

namespace tb {

static_assert(std::endian::native == std::endian::little, "files are used in place");

template <class... Pieces>
[[noreturn]] void fail_damaged(const Pieces&... pieces) {
  fail(TB_CODE_DATA_LOSS, pieces...);
}

[[noreturn]] inline void fail_cut_off(uint64_t expected, uint64_t actual) {
  fail_damaged("the file is cut off: it needs at least ", expected, " bytes, but has ", actual);
}

[[noreturn]] inline void fail_pickle() {
  fail(TB_CODE_UNIMPLEMENTED,
       "this is a Python pickle, as in PyTorch's .pt and .bin files. Loading one can run any code, "
       "so tensorbuf never does; use the model's safetensors file");
}

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  size_t position() const { return position_; }
  std::string_view rest() const { return bytes_.substr(position_); }

  // Throws unless `count` items of `item_size` bytes could still follow.
  void expect(uint64_t count, uint64_t item_size = 1) const {
    const __uint128_t end = position_ + __uint128_t{count} * item_size;
    if (end > bytes_.size()) fail_cut_off(end > UINT64_MAX ? UINT64_MAX : end, bytes_.size());
  }

  std::string_view take(uint64_t length) {
    expect(length);
    position_ += length;
    return bytes_.substr(position_ - length, length);
  }

  template <class Number>
  Number number() {
    Number value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

}  // namespace tb
