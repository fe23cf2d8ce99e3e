// Large blocks of the heap. Huge pages spare them most of their page faults. They stay malloc's, so
// that memory checkers and replacement allocators see them.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tb::os {

// A block of this size holds a whole huge page, wherever it starts.
inline constexpr size_t kLargeBlockBytes = size_t{4} << 20;

struct FreeBlock {
  void operator()(std::byte* block) const noexcept;
};

using Block = std::unique_ptr<std::byte, FreeBlock>;

// These ask for huge pages if the block is large, and give null if memory is short.

// `alignment` is a power of two, and at least a pointer's size.
Block allocate_block(size_t size, size_t alignment) noexcept;

// Fresh pages stay untouched.
Block allocate_zeroed_block(size_t size) noexcept;

// For a file's mapping, this has the system read and map it in huge pages too.
void prefer_huge_pages(std::span<const std::byte> bytes) noexcept;

// Asks malloc to give its free pages back to the system.
void return_free_memory() noexcept;

}  // namespace tb::os
