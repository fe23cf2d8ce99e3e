// Names in a file's order, which can also be looked up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tb {

// Sorted rather than hashed into buckets, so that no choice of names makes it slow.
class NameIndex {
 public:
  // The text must outlive the index, and be followed by a NUL.
  void add(std::string_view name) { names_.push_back(name); }

  void reserve(size_t count) { names_.reserve(count); }

  // Call once, after the last add(). Returns a name that was added twice, if any.
  std::optional<std::string_view> seal();

  size_t size() const { return names_.size(); }
  bool has_index(int64_t index) const { return static_cast<uint64_t>(index) < names_.size(); }
  // `what` are the things that have these names.
  size_t checked_index(int64_t index, const char* what) const;
  std::string_view operator[](size_t index) const { return names_[index]; }

  // The first with this name.
  std::optional<size_t> find(std::string_view name) const;

 private:
  struct Key {
    uint32_t hash;
    uint32_t index;
  };

  std::vector<std::string_view> names_;
  std::vector<Key> sorted_;
};

}  // namespace tb
