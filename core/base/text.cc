#include "core/base/text.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <cstring>

namespace tb {
namespace {

constexpr size_t kMaxQuotedBytes = 340;

struct Character {
  unsigned code_point;
  size_t length;  // 0 if the text does not start with valid UTF-8
};

Character first_character(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code_point = 0;
  const bool valid = rapidjson::UTF8<>::Decode(stream, &code_point);
  return {code_point, valid ? stream.Tell() : 0};
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The largest cut at or before `position` that splits no character.
size_t character_boundary(std::string_view text, size_t position) {
  for (int back = 0; back < 3 && position > 0 && is_continuation(text[position]); ++back) {
    --position;
  }
  return position;
}

// Also the characters that break a line or reverse its direction.
bool is_control(unsigned code_point) {
  return code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0) ||
         (code_point >= 0x2028 && code_point <= 0x202E) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

void append_in_hex(std::string& out, std::string_view escape, unsigned char byte) {
  out.append(escape).append({"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]});
}

void append_escaped(std::string& out, std::string_view text) {
  while (!text.empty()) {
    const auto [code_point, length] = first_character(text);
    if (length == 0 || is_control(code_point)) {
      append_in_hex(out, "\\x", text.front());
      text.remove_prefix(1);
      continue;
    }
    if (code_point == '"' || code_point == '\\') out += '\\';
    out += text.substr(0, length);
    text.remove_prefix(length);
  }
}

}  // namespace

void Piece::append_to(std::string& text) const {
  if (kind_ == Kind::kText) {
    text += std::string_view(static_cast<const char*>(data_), number_);
  } else if (kind_ == Kind::kList) {
    text += '[';
    for (size_t i = 0; i < number_; ++i) {
      if (i > 0) text += ", ";
      text += std::to_string(static_cast<const int64_t*>(data_)[i]);
    }
    text += ']';
  } else {
    text += kind_ == Kind::kSigned ? std::to_string(static_cast<int64_t>(number_))
                                   : std::to_string(number_);
  }
}

std::string join(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

bool is_utf8(std::string_view text) {
  unsigned char all_bits = 0;
  for (const char byte : text) all_bits |= byte;  // vectorizes, as a loop that may stop cannot
  if (all_bits < 0x80) return true;
  while (!text.empty()) {
    const size_t length = first_character(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string quote(std::string_view text) {
  // Escapes make the text up to four times as long, so the ends shrink until it fits.
  for (size_t end_bytes = kMaxQuotedBytes / 2 - 8;; end_bytes /= 2) {
    std::string out = "\"";
    std::string_view rest = text;
    if (text.size() > 2 * end_bytes + 8) {
      append_escaped(out, text.substr(0, character_boundary(text, end_bytes)));
      out += "...";
      rest.remove_prefix(character_boundary(text, text.size() - end_bytes));
    }
    append_escaped(out, rest);
    if (out.size() < kMaxQuotedBytes) return out + '"';
  }
}

std::string quote_some(std::span<const std::string> names, size_t most) {
  std::string text;
  for (const std::string& name : names.first(std::min(most, names.size()))) {
    text += concat(text.empty() ? "" : ", ", quote(name));
  }
  return names.size() > most ? concat(text, " and ", names.size() - most, " more") : text;
}

std::string as_utf8(std::string_view text, std::string_view escape) {
  std::string out;
  while (!text.empty()) {
    const size_t length = first_character(text).length;
    if (length == 0) append_in_hex(out, escape, text.front());
    out += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

void copy_text(std::string_view text, char* out, size_t capacity) noexcept {
  if (!out || capacity == 0) return;
  const size_t length =
      text.size() < capacity ? text.size() : character_boundary(text, capacity - 1);
  std::copy_n(text.data(), length, out);
  out[length] = '\0';
}

}  // namespace tb
