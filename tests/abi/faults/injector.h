// Decides which of the library's allocations and system calls fail. Nothing here allocates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "tests/abi/faults/system_calls.h"

namespace test {

struct Fault {
  enum Kind { kOfAllocation, kOfSystemCall };
  enum Spell {
    kOnce,
    // That call fails in that way from then on. An interrupted one gets through every third time.
    kRepeats,
    // All calls of the kind fail from then on, each in the first of its ways.
    kSpreads
  };

  Kind kind;
  // If not empty, no other call counts.
  std::string_view only;
  // How many calls succeed first.
  int64_t skipped = 0;
  // Which of the failures of the call that it meets.
  size_t way = 0;
  Spell spell = kOnce;
};

struct Strike {
  const FallibleCall* call;
  const Failure* failure;
  // Whether it came during the latest Exposure.
  bool is_recent;
};

// Forgets the strikes and the complaint of the last run.
void begin_run(const std::optional<Fault>& fault);

// The fault strikes only while one of these exists, so a test's own work never fails.
class Exposure {
 public:
  Exposure();
  Exposure(const Exposure&) = delete;
  ~Exposure();
};

// Runs `work` with no fault, whatever Exposures there are around it or in it.
void sheltered(const std::function<void()>& work);

// For the interposers: how the call with this name is to fail now, or null.
const Failure* failure_of(std::string_view name);

// Each way in which a call has failed in this run, or in a child that it forked, oldest first.
std::span<const Strike> strikes();
bool was_struck(std::string_view name, int error);

// Fails the run from where no exception can be thrown. The first complaint is kept.
void complain(std::string_view problem, std::string_view subject = "");
const char* complaint();

}  // namespace test
