// What a caller may ask of a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tb {

// A caller's list of floats or of doubles.
class Numbers {
 public:
  Numbers() = default;
  Numbers(std::span<const float> floats) : floats_(floats.data()), size_(floats.size()) {}
  Numbers(std::span<const double> doubles) : doubles_(doubles.data()), size_(doubles.size()) {}

  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }

  // The only number serves every index.
  template <class Float>
  Float at(size_t index, Float if_empty) const {
    if (empty()) return if_empty;
    if (size_ == 1) index = 0;
    return floats_ ? floats_[index] : static_cast<Float>(doubles_[index]);
  }

 private:
  const float* floats_ = nullptr;
  const double* doubles_ = nullptr;
  size_t size_ = 0;
};

struct CopyOptions {
  bool saturate = false;
  // Whether quantizing rounds ties away from zero, and not to even.
  bool ties_away = false;
  int32_t max_threads = 0;  // 0 for no cap
  // Each value becomes value * scale + bias. Either list is empty, or has one number, or
  // one for each index along `axis`.
  Numbers scales = {}, biases = {};
  int32_t axis = 0;
  // The source is all zeros, which any parameters can quantize.
  bool is_zero = false;
};

}  // namespace tb
