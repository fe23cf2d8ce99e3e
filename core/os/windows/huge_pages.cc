// Huge pages take a privilege that programs seldom have, so blocks are plain ones here.
#include "core/os/huge_pages.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace tb::os {
namespace {

// The C runtime has no aligned calloc, so every block has its allocation's address before it.
Block aligned_in(void* allocation, size_t alignment) {
  if (!allocation) return nullptr;
  std::byte* block = static_cast<std::byte*>(allocation) + alignment -
                     reinterpret_cast<uintptr_t>(allocation) % alignment;
  std::memcpy(block - sizeof allocation, static_cast<void*>(&allocation), sizeof allocation);
  return Block(block);
}

}  // namespace

void FreeBlock::operator()(std::byte* block) const noexcept {
  void* allocation = nullptr;
  std::memcpy(static_cast<void*>(&allocation), block - sizeof allocation, sizeof allocation);
  std::free(allocation);
}

Block allocate_block(size_t size, size_t alignment) noexcept {
  if (size > SIZE_MAX - alignment) return nullptr;
  return aligned_in(std::malloc(size + alignment), alignment);
}

Block allocate_zeroed_block(size_t size) noexcept {
  constexpr size_t kAlignment = alignof(std::max_align_t);
  if (size > SIZE_MAX - kAlignment) return nullptr;
  return aligned_in(std::calloc(1, size + kAlignment), kAlignment);
}

void prefer_huge_pages(std::span<const std::byte> /*bytes*/) noexcept {}

void return_free_memory() noexcept {}

}  // namespace tb::os
