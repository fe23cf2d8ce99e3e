// One thread's spare blocks of memory, which make a small object several times cheaper than malloc.
#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "core/base/sanitizer.h"

namespace tb {

// A stack of unused things, linked through the things themselves.
class FreeList {
 public:
  struct Node {
    Node* next;
  };

  bool empty() const { return head_ == nullptr; }
  size_t size() const { return size_; }

  void push(Node* node) {
    node->next = head_;
    head_ = node;
    ++size_;
  }

  // The list must not be empty.
  Node* pop() {
    Node* node = head_;
    head_ = node->next;
    --size_;
    return node;
  }

 private:
  Node* head_ = nullptr;
  size_t size_ = 0;
};

// Blocks are malloc's, so one thread's cache may take back what another's gave out.
class BlockCache {
 public:
  static constexpr size_t kMaxCachedSize = 512;

  // Returns null if memory is short. `size` is not 0.
  void* try_take(size_t size) noexcept {
    if (size <= kMaxCachedSize && !list_for(size).empty()) [[likely]] {
      return list_for(size).pop();
    }
    return take_new(size);
  }

  void* take(size_t size) {
    void* block = try_take(size);
    if (!block) throw std::bad_alloc();
    return block;
  }

  // `size` is what the block was taken with. Under a sanitizer, reuse would hide a use after free.
  void give_back(void* block, size_t size) noexcept {
    if (size <= kMaxCachedSize && list_for(size).size() < kBlocksPerSize &&
        !has_address_sanitizer()) [[likely]] {
      return list_for(size).push(new (block) FreeList::Node);
    }
    std::free(block);
  }

 private:
  static constexpr size_t kStep = 16;
  static constexpr size_t kBlocksPerSize = 16;

  // Cold only so that the callers' registers are given to the path that calls nothing.
  [[gnu::cold, gnu::noinline]] static void* take_new(size_t size) noexcept {
    return std::malloc(size > kMaxCachedSize ? size : (size + kStep - 1) / kStep * kStep);
  }

  FreeList& list_for(size_t size) { return lists_[(size - 1) / kStep]; }

  std::array<FreeList, kMaxCachedSize / kStep> lists_{};
};

}  // namespace tb
