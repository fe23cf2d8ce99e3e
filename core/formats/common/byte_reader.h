// Reading a file's bytes in order, never past their end.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/base/error.h"
#include "core/formats/common/file_image.h"

namespace tb {

static_assert(std::endian::native == std::endian::little, "files are used in place");

template <class... Pieces>
[[noreturn]] void fail_damaged(const Pieces&... pieces) {
  fail(TB_CODE_DATA_LOSS, pieces...);
}

[[noreturn]] inline void fail_cut_off(uint64_t expected, uint64_t actual) {
  fail_damaged("the file is cut off: it needs at least ", expected, " bytes, but has ", actual);
}

class ByteReader {
 public:
  // If the bytes are in an image, what is peeked at or taken is fetched.
  explicit ByteReader(std::string_view bytes, FileImage* image = nullptr)
      : bytes_(bytes), image_(image) {}

  size_t position() const { return position_; }
  std::string_view rest() const { return bytes_.substr(position_); }
  // As many of the next `length` bytes as there are.
  std::string_view peek(size_t length) const { return fetched(image_, rest().substr(0, length)); }

  // Throws unless `count` items of `item_size` bytes could still follow.
  void expect(uint64_t count, uint64_t item_size = 1) const {
    const __uint128_t end = position_ + __uint128_t{count} * item_size;
    if (end > bytes_.size()) fail_cut_off(end > UINT64_MAX ? UINT64_MAX : end, bytes_.size());
  }

  std::string_view take(uint64_t length) { return fetched(image_, skip(length)); }

  // Gives their place, but does not fetch them.
  std::string_view skip(uint64_t length) {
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
  FileImage* image_;
  size_t position_ = 0;
};

}  // namespace tb
