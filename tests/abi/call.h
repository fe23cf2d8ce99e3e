// One call of any function, through libffi.
#pragma once

#include <ffi.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "tests/abi/arguments.h"
#include "tests/abi/library.h"

namespace test {

class Call {
 public:
  // Starts with good arguments. `choice` picks the kind of each handle that may have several.
  explicit Call(const Function& function, size_t choice = 0);

  // How many values of `choice` give different calls.
  size_t choices() const;
  // Of the objects that the handles among the arguments stand for.
  std::string state() const;

  // Passes `value` in place of an argument's own.
  void replace(size_t index, uint64_t value) { values_[index] = value; }

  // Allocates nothing itself.
  void run();

  // The first word of the result, sign-extended if it is narrower.
  int64_t answer() const { return result_[0]; }
  // Whether the answer is an error status, -1 or NULL. A void function never says.
  bool refused() const;
  // Frees what a successful call gave, after which it may be run again if it took nothing.
  void settle();
  // The name of an argument that a failed call did not leave as it must, or "".
  std::string left_wrong() const;

  std::deque<Argument> arguments;

 private:
  const Function& function_;
  void* address_;
  ffi_cif interface_;
  std::vector<ffi_type*> types_;
  std::vector<uint64_t> values_;
  std::vector<void*> pointers_;
  int64_t result_[3] = {};
};

}  // namespace test
