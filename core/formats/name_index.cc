#include "core/formats/name_index.h"

#include <algorithm>
#include <functional>
#include <tuple>

namespace tb {
namespace {

uint32_t hash_of(std::string_view name) {
  return static_cast<uint32_t>(std::hash<std::string_view>{}(name));
}

}  // namespace

std::optional<std::string_view> NameIndex::seal() {
  sorted_.reserve(names_.size());
  for (uint32_t index = 0; index < names_.size(); ++index) {
    sorted_.push_back({hash_of(names_[index]), index});
  }
  std::ranges::sort(sorted_, [&](Key a, Key b) {
    if (a.hash != b.hash) return a.hash < b.hash;
    return std::tie(names_[a.index], a.index) < std::tie(names_[b.index], b.index);
  });
  const auto repeated = std::ranges::adjacent_find(sorted_, [&](Key a, Key b) {
    return a.hash == b.hash && names_[a.index] == names_[b.index];
  });
  if (repeated == sorted_.end()) return std::nullopt;
  return names_[repeated->index];
}

std::optional<size_t> NameIndex::find(std::string_view name) const {
  const uint32_t hash = hash_of(name);
  const auto found = std::ranges::partition_point(sorted_, [&](Key key) {
    return key.hash != hash ? key.hash < hash : names_[key.index] < name;
  });
  if (found == sorted_.end() || names_[found->index] != name) return std::nullopt;
  return found->index;
}

}  // namespace tb
