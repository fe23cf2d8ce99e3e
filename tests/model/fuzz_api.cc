// libFuzzer's entry: the input makes every choice in a sequence of calls. Any bytes will do.
#include <cstddef>
#include <cstdint>

#include "tests/model/world.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  model::progress = {};
  model::Choices choices({data, size});
  model::World world(choices, true);
  while (!choices.has_ended()) world.step(choices.one_in(10));
  return 0;
}
