// The names of a model's parts, such as "model-00002-of-00003.safetensors".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tb {

struct PartName {
  // Nothing for a name with no such numbers.
  static std::optional<PartName> parse(std::string_view name);

  // The name of another part of the same model.
  std::string with_number(int32_t other) const;
  // The name without the numbers.
  std::string whole() const { return before + after; }
  bool is_in_series_of(const PartName& other) const {
    return before == other.before && after == other.after && count == other.count;
  }

  std::string before, after;
  int32_t number, count;
  std::string digits;  // the numbers as they are written
};

}  // namespace tb
