#include "core/formats/common/name_index.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "core/base/error.h"

namespace tb {
namespace {

uint32_t hash_of(std::string_view name) {
  return static_cast<uint32_t>(std::hash<std::string_view>{}(name));
}

}  // namespace

std::optional<std::string_view> NameIndex::seal() {
  // Dealing the keys into buckets by their hashes' top bits leaves little to sort.
  const size_t count = names_.size();
  const auto bucket_of = [&](uint32_t hash) { return hash * uint64_t{count} >> 32; };
  std::vector<uint32_t> hashes(count);
  std::vector<uint32_t> bucket_ends(count + 1);
  for (size_t i = 0; i < count; ++i) ++bucket_ends[bucket_of(hashes[i] = hash_of(names_[i])) + 1];
  std::partial_sum(bucket_ends.begin(), bucket_ends.end(), bucket_ends.begin());
  sorted_.resize(count);
  for (uint32_t i = 0; i < count; ++i)
    sorted_[bucket_ends[bucket_of(hashes[i])]++] = {hashes[i], i};

  uint32_t begin = 0;
  for (const uint32_t end : bucket_ends) {
    if (end - begin > 1) {
      std::sort(sorted_.begin() + begin, sorted_.begin() + end, [&](Key a, Key b) {
        if (a.hash != b.hash) return a.hash < b.hash;
        return std::tie(names_[a.index], a.index) < std::tie(names_[b.index], b.index);
      });
    }
    begin = end;
  }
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

size_t NameIndex::checked_index(int64_t index, const char* what) const {
  if (!has_index(index))
    fail(TB_CODE_OUT_OF_RANGE, "index ", index, " is outside the file's ", size(), " ", what);
  return index;
}

}  // namespace tb
