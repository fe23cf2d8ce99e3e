#include "tests/model/loans.h"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

#include "tests/model/check.h"

namespace model::loans {
namespace {

constexpr uint64_t kOnLoan = 0x6E616F6C206E6F;

struct alignas(64) Header {
  size_t size;
  pthread_t lender;
  std::atomic<uint64_t> mark;
};

// Relaxed, as the mark is, so that they order nothing which the library should.
std::atomic<int64_t> lent, returned, returned_elsewhere;

// So that the compiler keeps a write to memory that is about to be freed.
void* (*volatile const fill)(void*, int, size_t) = std::memset;

}  // namespace

uint8_t* lend(size_t size) {
  void* block = nullptr;
  check_equal(posix_memalign(&block, alignof(Header), sizeof(Header) + size), 0);
  auto* header = new (block) Header{size, pthread_self(), kOnLoan};
  lent.fetch_add(1, std::memory_order_relaxed);
  return static_cast<uint8_t*>(fill(header + 1, kPoison, size));
}

void take_back(void* data) {
  Header* header = static_cast<Header*>(data) - 1;
  if (header->mark.exchange(0, std::memory_order_relaxed) != kOnLoan) {
    fail("a block came back twice");
  }
  returned.fetch_add(1, std::memory_order_relaxed);
  if (!pthread_equal(header->lender, pthread_self())) {
    returned_elsewhere.fetch_add(1, std::memory_order_relaxed);
  }
  fill(data, kPoison, header->size);
  std::free(header);
}

Totals totals() { return {lent, returned, returned_elsewhere}; }

}  // namespace model::loans
