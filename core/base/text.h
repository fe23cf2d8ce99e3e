// Building the text of messages and descriptions.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tb {

inline void append(std::string& text, std::string_view piece) { text += piece; }

void append(std::string& text, std::integral auto number) { text += std::to_string(number); }

// As "[2, 3]".
void append(std::string& text, std::span<const int64_t> numbers);

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

bool is_utf8(std::string_view text);

// Makes outside text safe to show on one line: adds quotes, escapes control characters and bytes
// that are not UTF-8, and drops the middle of a long text so that what follows it still fits.
std::string quote(std::string_view text);

// Copies as much as fits in `capacity` bytes with a NUL, cutting between UTF-8 characters.
void copy_text(std::string_view text, char* out, size_t capacity) noexcept;

}  // namespace tb
