#include "core/kernels/densify.h"

#include <algorithm>
#include <cstring>

namespace tb {
namespace {

// Walks the levels, and puts each stored value in its place among zeros.
class Scatter {
 public:
  // Only the first `count` elements are wanted.
  Scatter(std::byte* dense, int64_t count, const Tensor& sparse)
      : sparsity_(*sparse.sparsity()),
        bits_(sparse.type().bits),
        values_(sparse.storage().host_bytes().data() + sparse.byte_offset()),
        dense_(dense),
        count_(count) {}

  // NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
  void walk(size_t depth, int64_t position, int64_t element) const {
    if (element >= count_) return;
    if (depth == sparsity_.levels().size()) return put(position, element, 1);
    const TB_SparseLevel& level = sparsity_.levels()[depth];
    const int64_t stride = sparsity_.stride(depth);
    if (level.format == TB_SPARSE_LEVEL_CSR) {
      for (int32_t i = level.segments[position]; i < level.segments[position + 1]; ++i) {
        walk(depth + 1, i, element + level.indices[i] * stride);
      }
    } else if (depth + 1 == sparsity_.levels().size() && stride == 1) {
      put(position * level.dense_size, element,
          std::min<int64_t>(level.dense_size, count_ - element));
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
  int64_t count_;
};

}  // namespace

Ref<Tensor> densified(const Tensor& tensor) {
  if (!tensor.sparsity()) return share(tensor);
  tensor.storage().check_on_host();
  Attributes attributes = *tensor.attributes();
  attributes.sparsity = nullptr;
  Ref<Tensor> dense = Tensor::allocate_as({tensor.layout(), 0, tensor.name(), false, &attributes},
                                          {.zeroed = true});
  Scatter(dense->data(), dense->count(), tensor).walk(0, 0, 0);
  return dense;
}

void read_sparse(const Tensor& from, std::span<std::byte> to) {
  const Ref<Storage> staged = allocate_storage(Thread::current(), to.size(), {.zeroed = true});
  const auto count = static_cast<int64_t>(
      std::min<__int128_t>(from.count(), __int128_t{8} * to.size() / from.type().bits));
  Scatter(staged->data(), count, from).walk(0, 0, 0);
  std::ranges::copy(staged->host_bytes(), to.begin());
}

}  // namespace tb
