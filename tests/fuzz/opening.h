// Opening a file as the input's first byte says, and using all that it holds.
#pragma once

#include <string>
#include <string_view>

#include "tests/fuzz/checks.h"
#include "tests/fuzz/input.h"

namespace fuzz {

class Opening {
 public:
  explicit Opening(Input& input) : choices_(input.number()) {}

  // Whether the target is to fill in the signatures, lengths and checksums that would stop nearly
  // every mutation at the parser's door. If not, the rest of the input is the file.
  bool repairs() const { return has(kRepair); }

  void check_bytes(std::string_view bytes) const;
  // Gives the file, or none if it was refused.
  tensorbuf::File check_path(const std::string& path) const;

 private:
  enum Choice : uint8_t {
    kRepair = 1,
    kMisaligned = 2,  // and then opened through a reader as well
    kWritable = 4,
    kNoCopy = 8,
    kLowLimits = 16,
    kUntyped = 32,
    kFormatBits = 64 | 128,  // the TB_FORMAT_* in which to save and reopen each tensor, or 0
  };

  bool has(Choice choice) const { return (choices_ & choice) != 0; }
  TB_OpenOptions options() const;
  void check_tensor_at(const tensorbuf::File& file, int64_t index) const;
  void check_through_reader(const tensorbuf::File& file, std::string_view bytes) const;
  void check_contents(const tensorbuf::File& file) const;

  uint8_t choices_;
};

}  // namespace fuzz
