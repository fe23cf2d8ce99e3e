#include "core/base/pattern.h"

#include <optional>
#include <utility>

namespace tb {
namespace {

// A character of UTF-8. Comparing the bytes orders them by their code points.
std::string_view take_character(std::string_view& text) {
  size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  const std::string_view character = text.substr(0, length);
  text.remove_prefix(character.size());
  return character;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_escaped(std::string_view& pattern) {
  take_prefix(pattern, "\\");
  return take_character(pattern);
}

// Whether the class at the front has the character. Nothing if there is none.
std::optional<bool> take_class(std::string_view& set, std::string_view character) {
  // Each has the first and the last of its ranges.
  constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
      {"[:alnum:]", "09AZaz"},   {"[:alpha:]", "AZaz"},
      {"[:digit:]", "09"},       {"[:lower:]", "az"},
      {"[:upper:]", "AZ"},       {"[:xdigit:]", "09AFaf"},
      {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\r  "},
      {"[:blank:]", "\t\t  "},   {"[:cntrl:]", "\1\37\177\177"},
      {"[:graph:]", "!~"},       {"[:print:]", " ~"},
  };
  for (const auto& [name, ranges] : kClasses) {
    if (!take_prefix(set, name)) continue;
    for (size_t at = 0; at < ranges.size(); at += 2) {
      if (ranges.substr(at, 1) <= character && character <= ranges.substr(at + 1, 1)) return true;
    }
    return false;
  }
  return std::nullopt;
}

// Whether the set at the front has the character. Nothing if there is none, or it has no end.
std::optional<bool> take_set(std::string_view& pattern, std::string_view character) {
  std::string_view set = pattern;
  if (!take_prefix(set, "[")) return std::nullopt;
  const bool is_negated = take_prefix(set, "!") || take_prefix(set, "^");
  bool has = false;
  do {
    if (set.empty()) return std::nullopt;
    if (const std::optional<bool> in_class = take_class(set, character)) {
      has |= *in_class;
      continue;
    }
    const std::string_view first = take_escaped(set);
    const bool is_range = !set.starts_with("-]") && take_prefix(set, "-");
    const std::string_view last = is_range ? take_escaped(set) : first;
    has |= first <= character && character <= last;
  } while (!take_prefix(set, "]"));
  pattern = set;
  return has != is_negated;
}

bool take_match(std::string_view& name, std::string_view& pattern) {
  const std::string_view character = take_character(name);
  if (const std::optional<bool> in_set = take_set(pattern, character)) return *in_set;
  return take_prefix(pattern, "?") || take_escaped(pattern) == character;
}

}  // namespace

// Only the last star need ever take more, so the time is at most the product of the lengths.
bool matches_pattern(std::string_view name, std::string_view pattern) {
  std::optional<std::string_view> after_star;
  std::string_view beyond_star;
  while (!name.empty()) {
    if (take_prefix(pattern, "*")) {
      after_star = pattern;
      beyond_star = name;
    } else if (!take_match(name, pattern)) {
      if (!after_star) return false;
      take_character(beyond_star);
      name = beyond_star;
      pattern = *after_star;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace tb
