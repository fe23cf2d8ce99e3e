// The blocks of an arena that are live at one step, and the gaps between them.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace tb {

constexpr size_t align_up(size_t offset, size_t alignment) {
  return (offset + alignment - 1) & -alignment;
}

// Blocks are linked in the order of their addresses. A gap belongs to the block below it, and is
// linked with the gaps of about its size, so each call takes constant time.
class LiveBlocks {
 public:
  // Blocks are numbered below `count`, and lie at `floor` or above.
  LiveBlocks(uint32_t count, size_t floor) : nodes_(count + 1), floor_(count) {
    nodes_[floor_] = {floor, floor, floor_, floor_, kNone, kNone};
    first_gaps_.fill(kNone);
  }

  // Takes one of the smallest gaps that fit, or else goes on top. Returns the offset.
  size_t insert(uint32_t block, size_t size, size_t alignment) {
    const uint32_t below = block_to_follow(size, alignment);
    const uint32_t above = nodes_[below].above;
    const size_t offset = align_up(nodes_[below].end, alignment);
    unlink_gap(below);
    nodes_[block] = {offset, offset + size, below, above, kNone, kNone};
    nodes_[below].above = nodes_[above].below = block;
    link_gap(below);
    link_gap(block);
    return offset;
  }

  void erase(uint32_t block) {
    const Node& node = nodes_[block];
    unlink_gap(node.below);
    unlink_gap(block);
    nodes_[node.below].above = node.above;
    nodes_[node.above].below = node.below;
    link_gap(node.below);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  // Each doubling of size has 64 classes, which one word of `occupied_` covers.
  static constexpr size_t kClasses = size_t{64} * 64;

  struct Node {
    size_t offset, end;
    uint32_t below, above;
    uint32_t previous_gap, next_gap;
  };

  static size_t class_of(size_t size) {
    const int zeros = std::countl_zero(size);
    return (size_t{63} - zeros) * 64 + (size << zeros << 1 >> 58);
  }

  // The open space on top is no gap.
  size_t gap_size(uint32_t block) const {
    const Node& node = nodes_[block];
    return node.above == floor_ ? 0 : nodes_[node.above].offset - node.end;
  }

  // Tries only the newest gap of each class, since trying them all would be quadratic.
  uint32_t block_to_follow(size_t size, size_t alignment) const {
    const size_t smallest = class_of(size);
    uint64_t wanted = ~uint64_t{0} << smallest % 64;
    for (size_t word = smallest / 64; word < occupied_.size(); ++word, wanted = ~uint64_t{0}) {
      for (uint64_t bits = occupied_[word] & wanted; bits != 0; bits &= bits - 1) {
        const uint32_t block = first_gaps_[word * 64 + std::countr_zero(bits)];
        const size_t start = nodes_[block].end;
        if (align_up(start, alignment) + size <= start + gap_size(block)) return block;
      }
    }
    return nodes_[floor_].below;
  }

  void link_gap(uint32_t block) {
    const size_t size = gap_size(block);
    if (size == 0) return;
    const size_t size_class = class_of(size);
    const uint32_t next = std::exchange(first_gaps_[size_class], block);
    nodes_[block].previous_gap = kNone;
    nodes_[block].next_gap = next;
    if (next != kNone) nodes_[next].previous_gap = block;
    occupied_[size_class / 64] |= uint64_t{1} << size_class % 64;
  }

  void unlink_gap(uint32_t block) {
    const size_t size = gap_size(block);
    if (size == 0) return;
    const size_t size_class = class_of(size);
    const uint32_t previous = nodes_[block].previous_gap;
    const uint32_t next = nodes_[block].next_gap;
    (previous == kNone ? first_gaps_[size_class] : nodes_[previous].next_gap) = next;
    if (next != kNone) nodes_[next].previous_gap = previous;
    if (first_gaps_[size_class] == kNone) {
      occupied_[size_class / 64] &= ~(uint64_t{1} << size_class % 64);
    }
  }

  std::vector<Node> nodes_;
  uint32_t floor_;  // an empty block that closes the ring
  std::array<uint32_t, kClasses> first_gaps_;
  std::array<uint64_t, kClasses / 64> occupied_{};
};

}  // namespace tb
