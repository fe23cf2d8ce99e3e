#include "core/formats/common/part_name.h"

#include <algorithm>
#include <charconv>

#include "core/base/text.h"

namespace tb {
namespace {

constexpr std::string_view kOf = "-of-";

}  // namespace

std::optional<PartName> PartName::parse(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t middle = name.rfind(kOf);
  if (middle == name.npos || middle == 0) return std::nullopt;
  const size_t dash = name.find_last_not_of(kDigits, middle - 1);
  const size_t end = name.find_first_not_of(kDigits, middle + kOf.size());
  if (dash == name.npos || name[dash] != '-' || end == name.npos) return std::nullopt;

  int32_t number = -1, count = -1;
  std::from_chars(&name[dash + 1], &name[middle], number);
  std::from_chars(&name[middle + kOf.size()], &name[end], count);
  if (number < 0 || count < 0) return std::nullopt;
  return PartName{std::string(name.substr(0, dash)), std::string(name.substr(end)), number, count,
                  std::string(name.substr(dash + 1, end - dash - 1))};
}

std::string PartName::with_number(int32_t other) const {
  const size_t width = digits.find(kOf);
  const std::string text = concat(other);
  return concat(before, "-", std::string(width - std::min(width, text.size()), '0'), text,
                digits.substr(width), after);
}

}  // namespace tb
