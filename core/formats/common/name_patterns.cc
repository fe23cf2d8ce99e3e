#include "core/formats/common/name_patterns.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/pattern.h"

namespace tb {

NamePatterns::NamePatterns(const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    all_.insert(pattern);
    if (pattern.find_first_of("*?[\\") != pattern.npos) wildcards_.push_back(pattern);
  }
}

bool NamePatterns::matches(const std::string& name) const {
  return all_.contains(name) || std::ranges::any_of(wildcards_, [&](const std::string& pattern) {
           return matches_pattern(name, pattern);
         });
}

void NamePatterns::check_each_matches(const std::set<std::string>& names,
                                      const char* option) const {
  for (const std::string& pattern : all_) {
    const auto is_matched = [&](const std::string& name) { return matches_pattern(name, pattern); };
    if (names.contains(pattern) || std::ranges::any_of(names, is_matched)) continue;
    fail_argument(option, " has the pattern ", quote(pattern),
                  ", which matches the whole of no tensor's name");
  }
}

}  // namespace tb
