// A fuzzer's input, read as choices and then as the bytes to parse.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace fuzz {

// Past its end, every number is zero.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  bool has(std::string_view text, size_t offset = 0) const {
    return offset <= rest_.size() && rest_.substr(offset).starts_with(text);
  }

  template <class Number = uint8_t>
  Number number() {
    Number value{};
    rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&value), sizeof value));
    return value;
  }

  // In [0, count).
  int32_t below(size_t count) { return static_cast<int32_t>(number() % count); }

  // Takes `separator` too, but does not give it.
  std::string_view until(std::string_view separator) {
    const std::string_view piece = rest_.substr(0, rest_.find(separator));
    rest_.remove_prefix(std::min(piece.size() + separator.size(), rest_.size()));
    return piece;
  }

  // These end where libFuzzer's copy does, so ASan sees a read past them.
  std::string_view rest() { return std::exchange(rest_, {}); }

 private:
  std::string_view rest_;
};

}  // namespace fuzz
