// One thread's spare blocks of memory, which make a small object several times cheaper than malloc.
#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "core/port/compiler.h"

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

  // `size` is what the block was taken with.
  void give_back(void* block, size_t size) noexcept {
    if (size <= kMaxCachedSize && list_for(size).size() < blocks_per_size_) [[likely]] {
      return list_for(size).push(new (block) FreeList::Node);
    }
    std::free(block);
  }

 private:
  // malloc's blocks grow in these steps, counting a header. The lists' sizes fill them exactly.
  static constexpr size_t kStep = 16, kHeader = 8;
  TB_HIDDEN static const size_t blocks_per_size_;

  // Cold only so that the callers' registers are given to the path that calls nothing.
  [[gnu::cold]] static void* take_new(size_t size) noexcept;

  static size_t index_for(size_t size) { return (size + kHeader - 1) / kStep; }
  FreeList& list_for(size_t size) { return lists_[index_for(size)]; }

  std::array<FreeList, kMaxCachedSize / kStep + 1> lists_{};
};

}  // namespace tb
