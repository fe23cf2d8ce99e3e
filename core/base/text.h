// Building the text of messages and descriptions.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace tb {

// Text, an integer, or integers to show as "[2, 3]". It refers to what it was made from. With it,
// messages need no code of their own to be joined, which keeps the library small.
class Piece {
 public:
  template <std::convertible_to<std::string_view> Text>
  Piece(const Text& text) : kind_(Kind::kText) {
    const std::string_view view = text;
    data_ = view.data();
    number_ = view.size();
  }
  template <std::integral Number>
  Piece(Number number)
      : kind_(std::is_signed_v<Number> ? Kind::kSigned : Kind::kUnsigned),
        number_(static_cast<uint64_t>(number)) {}
  template <std::convertible_to<std::span<const int64_t>> List>
  Piece(const List& list) : kind_(Kind::kList) {
    const std::span<const int64_t> numbers = list;
    data_ = numbers.data();
    number_ = numbers.size();
  }

  void append_to(std::string& text) const;

 private:
  enum class Kind : uint8_t { kText, kSigned, kUnsigned, kList };

  Kind kind_;
  const void* data_ = nullptr;
  uint64_t number_;  // or how long the data is
};

std::string join(std::initializer_list<Piece> pieces);

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  return join({pieces...});
}

bool is_utf8(std::string_view text);

// Makes outside text safe to show on one line: adds quotes, escapes control characters and bytes
// that are not UTF-8, and drops the middle of a long text so that what follows it still fits.
std::string quote(std::string_view text);

// The first few of some names, quoted, and how many more there are.
std::string quote_some(std::span<const std::string> names, size_t most = 6);

// Each byte that is not part of a UTF-8 character becomes `escape` and two hexadecimal digits.
std::string as_utf8(std::string_view text, std::string_view escape = "\\x");

// Copies as much as fits in `capacity` bytes with a NUL, cutting between UTF-8 characters.
void copy_text(std::string_view text, char* out, size_t capacity) noexcept;

}  // namespace tb
