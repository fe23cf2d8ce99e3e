// What a .tflite file says of a tensor, apart from its name and its bytes.
#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "core/tensor/attributes.h"

namespace tb {

// The long lists stay in the file, and compare by their place. So tensors that share them have
// equal descriptions, whatever the lists' length.
struct TfliteDescription {
  struct Numbers {
    int32_t dtype = TB_INT32;
    const char* data = nullptr;
    int64_t count = 0;

    auto operator<=>(const Numbers&) const = default;
  };

  struct Level {
    int32_t format;
    int32_t dense_size;
    Numbers segments = {};
    Numbers indices = {};

    auto operator<=>(const Level&) const = default;
  };

  int32_t dtype = 0;
  std::vector<int64_t> dims;
  std::vector<int64_t> signature;
  bool has_unknown_rank = false;
  bool is_variable = false;

  bool is_quantized = false;
  Numbers scales;
  Numbers zero_points;  // as many, or none
  int32_t axis = 0;
  int32_t block_size = 0;

  bool is_sparse = false;
  std::vector<int32_t> traversal_order;
  std::vector<int32_t> block_map;
  std::vector<Level> levels;  // as many as the traversal order has

  auto operator<=>(const TfliteDescription&) const = default;

  Layout layout() const { return {&element_type(dtype), dims}; }
  // How many numbers the long lists have.
  int64_t number_count() const;
};

// A description's attributes. Its lists are read and checked only once, and only when needed.
class LazyAttributes {
 public:
  LazyAttributes() = default;
  LazyAttributes(const LazyAttributes&) = delete;
  LazyAttributes& operator=(const LazyAttributes&) = delete;
  ~LazyAttributes() { delete outcome_.load(); }

  // Throws, naming the field, if the description is inconsistent. Its layout is valid.
  const Attributes& of(const TfliteDescription& description) const;

 private:
  using Outcome = std::variant<Attributes, Error>;

  mutable std::atomic<const Outcome*> outcome_ = nullptr;
};

}  // namespace tb
