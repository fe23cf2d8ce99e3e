#include "core/kernels/densify.h"

#include <cstring>

namespace tb {
namespace {

// Walks the levels, and puts each stored value in its place among zeros.
class Scatter {
 public:
  Scatter(const Tensor& dense, const Tensor& sparse)
      : sparsity_(*sparse.sparsity()),
        bits_(sparse.type().bits),
        values_(sparse.storage().host_bytes().data() + sparse.byte_offset()),
        dense_(dense.data()) {}

  // NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
  void walk(size_t depth, int64_t position, int64_t element) const {
    if (depth == sparsity_.levels().size()) return put(position, element, 1);
    const TB_SparseLevel& level = sparsity_.levels()[depth];
    const int64_t stride = sparsity_.stride(depth);
    if (level.format == TB_LEVEL_CSR) {
      for (int32_t i = level.segments[position]; i < level.segments[position + 1]; ++i) {
        walk(depth + 1, i, element + level.indices[i] * stride);
      }
    } else if (depth + 1 == sparsity_.levels().size() && stride == 1) {
      put(position * level.dense_size, element, level.dense_size);
    } else {
      for (int32_t i = 0; i < level.dense_size; ++i) {
        walk(depth + 1, position * level.dense_size + i, element + i * stride);
      }
    }
  }

 private:
  void put(int64_t value, int64_t element, int64_t count) const {
    if (bits_ >= 8) {
      const int64_t bytes = bits_ / 8;
      std::memcpy(dense_ + element * bytes, values_ + value * bytes, count * bytes);
      return;
    }
    const int64_t per_byte = 8 / bits_;
    const std::byte mask = std::byte{0xFF} >> (8 - bits_);
    for (; count > 0; --count, ++value, ++element) {
      const std::byte bits = values_[value / per_byte] >> (value % per_byte * bits_) & mask;
      dense_[element / per_byte] |= bits << (element % per_byte * bits_);
    }
  }

  const Sparsity& sparsity_;
  int64_t bits_;
  const std::byte* values_;
  std::byte* dense_;
};

}  // namespace

Ref<Tensor> densified(const Tensor& tensor) {
  if (!tensor.sparsity()) return share(tensor);
  tensor.storage().check_on_host();
  Attributes attributes = *tensor.attributes();
  attributes.sparsity = nullptr;
  Ref<Tensor> dense = Tensor::allocate_as({tensor.layout(), 0, tensor.name(), false, &attributes},
                                          {.zeroed = true});
  if (dense->count() > 0) Scatter(*dense, tensor).walk(0, 0, 0);
  return dense;
}

}  // namespace tb
