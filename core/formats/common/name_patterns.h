// Shell patterns for tensors' whole names. Each is also a name, whatever brackets it has.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace tb {

class NamePatterns {
 public:
  NamePatterns() = default;
  explicit NamePatterns(const std::vector<std::string>& patterns);

  bool empty() const { return all_.empty(); }
  bool matches(const std::string& name) const;
  // A pattern that matches nothing is most likely a slip. `option` is where they came from.
  void check_each_matches(const std::set<std::string>& names, const char* option) const;

 private:
  std::set<std::string> all_;
  std::vector<std::string> wildcards_;
};

}  // namespace tb
