#include "core/os/huge_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "core/os/file.h"

namespace tb::os {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;
// glibc maps a block of this size afresh each time, so aligning it takes only address space.
constexpr size_t kAlwaysMappedBytes = size_t{32} << 20;

Block with_huge_pages(void* block, size_t size) {
  if (block && size >= kLargeBlockBytes) prefer_huge_pages({static_cast<std::byte*>(block), size});
  return Block(static_cast<std::byte*>(block));
}

}  // namespace

void FreeBlock::operator()(std::byte* block) const noexcept { std::free(block); }

// A system that refuses gives small pages.
void prefer_huge_pages([[maybe_unused]] std::span<const std::byte> bytes) noexcept {
#ifdef MADV_HUGEPAGE
  const std::span<std::byte> pages = pages_around(bytes);
  madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
#endif
}

Block allocate_block(size_t size, size_t alignment) noexcept {
  if (size >= kAlwaysMappedBytes) alignment = std::max(alignment, kHugePageBytes);
  void* block = nullptr;
  if (posix_memalign(&block, alignment, size) != 0) return nullptr;
  return with_huge_pages(block, size);
}

Block allocate_zeroed_block(size_t size) noexcept {
  return with_huge_pages(std::calloc(1, size), size);
}

// Other C libraries do so by themselves.
void return_free_memory() noexcept {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace tb::os
