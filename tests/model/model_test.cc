// Seeded sequences of calls, checked against the model: `model_test SEEDS [FIRST_SEED]`.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "tests/model/ledger.h"
#include "tests/model/operations.h"

using namespace model;

int main(int argc, char** argv) {
  constexpr int kSteps = 2000;
  const uint64_t seeds = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 0;
  const uint64_t first = argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 0;
  if (seeds == 0 || argc > 3) {
    std::fputs("usage: model_test SEEDS [FIRST_SEED]\n", stderr);
    return 2;
  }

  std::map<const Operation*, int64_t> runs;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    progress = {seed};
    Choices choices(seed);
    World world(choices, true);
    for (int i = 0; i < kSteps; ++i) ++runs[world.step(choices.one_in(10))];
  }

  // An operation that never finds anything to work on would check nothing.
  bool all_ran = true;
  for (const Operation* operation : all_operations()) {
    std::printf("%9" PRId64 "  %s%s\n", runs[operation], operation->is_misuse ? "misuse: " : "",
                operation->name);
    all_ran &= runs[operation] > 0;
  }
  std::printf("%9" PRId64 "  callbacks, each when it was due\n", ledger().settled);
  if (!all_ran) std::fputs("an operation never ran; take more seeds\n", stderr);
  return all_ran ? 0 : 1;
}
