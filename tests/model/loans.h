// Blocks that are lent to the library on one thread, and come back on any.
#pragma once

#include <cstddef>
#include <cstdint>

namespace model::loans {

// What a block holds before it is written and after it has come back.
constexpr uint8_t kPoison = 0xDD;

// Aligned to 64 bytes.
uint8_t* lend(size_t size);
// Fails unless the block is out on loan.
void take_back(void* data);

struct Totals {
  int64_t lent;
  int64_t returned;
  int64_t returned_elsewhere;  // on another thread than the lender
};

Totals totals();

}  // namespace model::loans
