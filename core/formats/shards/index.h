// The JSON index of a sharded model, parsed in one pass.
#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "core/formats/common/open_options.h"

namespace tb {

struct ShardIndex {
  struct Entry {
    std::string key;
    std::string value;
    bool is_json = false;
  };

  ShardIndex(std::string_view json, const OpenOptions& options);

  std::deque<Entry> weight_map;  // from a tensor's name to its shard's
  std::deque<Entry> metadata;
};

}  // namespace tb
