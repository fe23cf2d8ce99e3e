// Which of a file's tensors a conversion saves, and under what names. The rules are stated in
// tensorbuf/convert.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/common/name_patterns.h"

namespace tb {

class Renaming {
 public:
  Renaming(std::string old_name, std::string new_name);

  const std::string& old_name() const { return old_; }
  // Nothing if it does not apply.
  std::optional<std::string> apply(std::string_view name) const;

 private:
  std::optional<std::string> apply_wildcards(std::string_view name) const;

  std::string old_, new_;
};

struct Selected {
  size_t index;
  std::string name;
  bool is_tie = false;  // a second name, which the metadata gives
};

struct Selection {
  // Keeps the order. Throws for a pattern or a renaming that matches nothing.
  std::vector<Selected> choose(std::vector<Selected> chosen) const;

  NamePatterns include, exclude;
  std::vector<Renaming> renamings;
};

}  // namespace tb
