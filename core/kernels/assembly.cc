#include "core/kernels/assembly.h"

#include <numeric>
#include <vector>

#include "core/tensor/string_tensor.h"

namespace tb {

const ElementType& type_of_values(const Tensor& tensor) {
  return tensor.quantization() || tensor.type().is_block() ? element_type(TB_FLOAT32)
                                                           : tensor.type();
}

bool has_same_integers(const Tensor& one, const Tensor& other) {
  const Quantization *first = one.quantization(), *second = other.quantization();
  return first && second && first->is_per_tensor() && *first == *second &&
         one.type().id == other.type().id && !one.sparsity() && !other.sparsity();
}

bool may_share_bytes(const Tensor& one, const Tensor& other) {
  const uint64_t inode = one.storage().root().shared_inode();
  if (inode != 0 && inode == other.storage().root().shared_inode()) return true;
  return overlap(one.storage().host_bytes(), other.storage().host_bytes());
}

Ref<Tensor> number_elements(const Tensor& tensor, int64_t first) {
  Ref<Tensor> numbers =
      Tensor::allocate(Thread::current(), {&element_type(TB_INT64), tensor.dims()});
  auto* const start = reinterpret_cast<int64_t*>(numbers->data());
  std::iota(start, start + tensor.count(), first);
  return numbers;
}

Ref<Tensor> strings_numbered(const Tensor& numbers, std::span<const std::string_view> strings) {
  std::vector<std::string_view> picked(numbers.count());
  for (size_t i = 0; i < picked.size(); ++i)
    picked[i] = strings[reinterpret_cast<const int64_t*>(numbers.data())[i]];
  return make_strings({{&element_type(TB_STRING), numbers.dims()}}, picked);
}

}  // namespace tb
