// Where every decision comes from: a fuzzer's bytes, or a seeded generator.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

namespace model {

class Choices {
 public:
  explicit Choices(uint64_t seed) : state_(seed) {}
  // Past the last byte, each choice is the first one.
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool has_ended() const { return bytes_ && bytes_->empty(); }

  // In [0, count), which is at most 65,536 wide.
  int32_t below(int64_t count) {
    if (!bytes_) return static_cast<int32_t>((next() >> 32) * count >> 32);
    int32_t number = 0;
    for (int64_t reach = 1; reach < count && !bytes_->empty(); reach *= 256) {
      number = number * 256 + bytes_->front();
      bytes_ = bytes_->subspan(1);
    }
    return static_cast<int32_t>(number % count);
  }

  int64_t between(int64_t first, int64_t last) { return first + below(last - first + 1); }
  bool one_in(int32_t count) { return below(count) == count - 1; }
  uint32_t maybe(uint32_t flag) { return one_in(3) ? flag : 0; }

  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

  // Contents steer nothing, so they take none of a fuzzer's bytes.
  uint64_t noise() { return next(); }

 private:
  uint64_t next() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return state_ ^ state_ >> 32;
  }

  std::optional<std::span<const uint8_t>> bytes_;
  uint64_t state_ = 0;
};

}  // namespace model
