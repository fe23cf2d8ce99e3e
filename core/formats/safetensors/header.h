// The JSON header of a safetensors file, parsed in one pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/formats/common/open_options.h"
#include "core/tensor/layout.h"

namespace tb {

// Every view points into `text`, and is followed by a NUL.
class SafetensorsHeader {
 public:
  struct Entry {
    std::string_view name;
    std::string_view dtype;
    size_t first_dim = 0;
    size_t rank = 0;
    int64_t begin = 0;
    int64_t end = 0;
  };

  // Checks the JSON's structure, but not what the numbers mean.
  SafetensorsHeader(std::string_view json, const OpenOptions& options);
  SafetensorsHeader(const SafetensorsHeader&) = delete;
  SafetensorsHeader& operator=(const SafetensorsHeader&) = delete;

  const std::vector<Entry>& entries() const { return entries_; }
  Ints dims(const Entry& entry) const { return Ints(dims_).subspan(entry.first_dim, entry.rank); }
  const auto& metadata() const { return metadata_; }

 private:
  class Parser;

  std::string text_;
  std::vector<Entry> entries_;
  std::vector<int64_t> dims_;
  std::vector<std::pair<std::string_view, std::string_view>> metadata_;
};

}  // namespace tb
