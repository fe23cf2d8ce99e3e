#include "core/kernels/resize.h"

#include <algorithm>
#include <vector>

#include "core/kernels/assign.h"
#include "core/tensor/string_tensor.h"
#include "core/tensor/view.h"

namespace tb {
namespace {

// The part of a tensor whose positions `other` has too. The ranks are equal.
Ref<Tensor> common_part(const Tensor& tensor, const Tensor& other) {
  Ref<Tensor> part = share(tensor);
  for (int32_t axis = 0; axis < tensor.rank(); ++axis) {
    if (other.dims()[axis] < tensor.dims()[axis]) part = slice(*part, axis, 0, other.dims()[axis]);
  }
  return part;
}

// Both are plain and of one type.
// NOLINTNEXTLINE(misc-no-recursion): once, for a packed type
void copy_common_part(const Tensor& to, const Tensor& from) {
  const ElementType& type = to.type();
  const ElementType& byte = element_type(TB_UINT8);
  if (type.is_block()) return copy_common_part(*bitcast(to, byte), *bitcast(from, byte));
  if (!type.is_packed()) return copy_tensor(*common_part(to, from), *common_part(from, to));
  // Packed elements cannot be sliced, so each gets a byte for the while.
  const ElementType& code = bits_of_packed(type);
  const Ref<Tensor> wide = clone_tensor(*bitcast(to, code), byte);
  copy_common_part(*wide, *clone_tensor(*bitcast(from, code), byte));
  copy_tensor(*bitcast(to, code), *wide);
}

Ref<Tensor> resize_strings(const Tensor& tensor, const Description& description) {
  const Ints dims = description.layout.dims;
  const StringReader old(tensor);
  if (std::ssize(dims) != tensor.rank() || tensor.count() == 0) {
    return allocate_strings(description, string_capacity(tensor));
  }
  std::vector<std::string_view> strings(measure(description.layout).count);
  for (int64_t index = 0; index < std::ssize(strings); ++index) {
    int64_t old_index = 0;
    int64_t old_stride = 1;
    bool is_common = true;
    int64_t rest = index;
    for (size_t axis = dims.size(); is_common && axis-- > 0; rest /= dims[axis]) {
      is_common = rest % dims[axis] < tensor.dims()[axis];
      if (is_common) old_index += rest % dims[axis] * old_stride;
      old_stride *= tensor.dims()[axis];
    }
    if (is_common) strings[index] = old.at(old_index);
  }
  return make_strings(description, strings, {}, string_capacity(tensor));
}

bool keeps_parameters(const Quantization& quantization, Ints from, Ints to) {
  if (quantization.is_per_tensor()) return true;
  if (quantization.block_size() > 0) return std::ranges::equal(from, to);
  return from.size() == to.size() && from[quantization.axis()] == to[quantization.axis()];
}

}  // namespace

void check_resize(const Tensor& tensor, Ints dims) {
  measure({&tensor.type(), dims});
  if (tensor.sparsity()) fail(TB_CODE_FAILED_PRECONDITION, "cannot resize ", tensor.describe());
  const Signature fixed;
  (tensor.attributes() ? tensor.attributes()->signature : fixed).check_resize(tensor.dims(), dims);
  if (tensor.quantization() && !keeps_parameters(*tensor.quantization(), tensor.dims(), dims)) {
    fail(TB_CODE_FAILED_PRECONDITION, "dims ", dims, " would need other scales than those of ",
         tensor.describe());
  }
}

Ref<Tensor> resize(const Tensor& tensor, Ints dims) {
  check_resize(tensor, dims);
  const Description description{
      {&tensor.type(), dims}, 0, tensor.name(), false, tensor.attributes()};
  if (tensor.is_dataless()) return Tensor::dataless(description);
  if (tensor.type().is_string()) return resize_strings(tensor, description);
  tensor.readable_data();
  Ref<Tensor> resized = Tensor::allocate_as(description, {.zeroed = true});
  fill_with_zero_points(*resized);
  if (resized->rank() == tensor.rank()) copy_common_part(*raw_view(*resized), *raw_view(tensor));
  return resized;
}

}  // namespace tb
