#include "tests/model/loans.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>

#include "tests/model/check.h"
#include "tests/system.h"

namespace model::loans {
namespace {

constexpr uint64_t kOnLoan = 0x6E616F6C206E6F;

struct alignas(64) Header {
  size_t size;
  std::thread::id lender;
  std::atomic<uint64_t> mark;
};

// Relaxed, as the mark is, so that they order nothing which the library should.
std::atomic<int64_t> lent, returned, returned_elsewhere;

// So that the compiler keeps a write to memory that is about to be freed.
void* (*volatile const fill)(void*, int, size_t) = std::memset;

}  // namespace

uint8_t* lend(size_t size) {
  void* block = test::allocate_aligned(sizeof(Header) + size, alignof(Header));
  if (!block) fail("out of memory");
  auto* header = new (block) Header{size, std::this_thread::get_id(), kOnLoan};
  lent.fetch_add(1, std::memory_order_relaxed);
  return static_cast<uint8_t*>(fill(header + 1, kPoison, size));
}

void take_back(void* data) {
  Header* header = static_cast<Header*>(data) - 1;
  if (header->mark.exchange(0, std::memory_order_relaxed) != kOnLoan) {
    fail("a block came back twice");
  }
  returned.fetch_add(1, std::memory_order_relaxed);
  if (header->lender != std::this_thread::get_id()) {
    returned_elsewhere.fetch_add(1, std::memory_order_relaxed);
  }
  fill(data, kPoison, header->size);
  test::free_aligned(header);
}

Totals totals() { return {lent, returned, returned_elsewhere}; }

}  // namespace model::loans
