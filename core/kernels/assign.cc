#include "core/kernels/assign.h"

#include <algorithm>
#include <vector>

#include "core/kernels/densify.h"
#include "core/tensor/string_tensor.h"
#include "core/tensor/view.h"

namespace tb {

void check_strings_stay_strings(const ElementType& to, const ElementType& from) {
  if (to.is_string() != from.is_string()) {
    fail_argument("cannot convert ", from.name, " to ", to.name);
  }
}

void assign(const Tensor& to, const Tensor& from, const CopyOptions& options) {
  check_strings_stay_strings(to.type(), from.type());
  if (!from.type().is_string()) {
    return copy_tensor(to, from.sparsity() ? *densified(from) : from, options);
  }
  if (!options.scales.empty() || !options.biases.empty()) {
    fail_argument("options has scales or biases, which strings cannot take");
  }
  check_strings_writable(to);
  write_strings(to, StringReader(from).all());
}

void assign_zero(const Tensor& to) {
  if (to.type().is_string()) return write_strings(to, std::vector<std::string_view>(to.count()));
  if (to.type().is_block()) return assign_zero(*bitcast(to, element_type(TB_UINT8)));
  // Quantizing a zero gives the zero point.
  const bool converts = to.quantization() || to.type().is_packed();
  const ElementType& type = converts ? element_type(TB_FLOAT32) : to.type();
  const Ref<Tensor> zero = Tensor::allocate(Thread::current(), {&type, {}}, {}, {.zeroed = true});
  copy_tensor(to, *broadcast(*zero, to.dims()), {.is_zero = true});
}

void fill_with_zero_points(const Tensor& fresh) {
  const Quantization* quantization = fresh.quantization();
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  if (!quantization || fresh.sparsity() ||
      std::ranges::all_of(quantization->zero_points(), is_zero)) {
    return;
  }
  const std::span<std::byte> bytes = fresh.storage().host_bytes();
  Description writable = fresh.description();
  writable.read_only = false;
  assign_zero(*Tensor::over(
      WrappedStorage::borrow(Thread::current(), bytes.data(), bytes.size(), false), writable));
}

Ref<Tensor> duplicate(const Tensor& from, const ElementType& type, const CopyOptions& options,
                      AllocateOptions allocation) {
  check_strings_stay_strings(type, from.type());
  Attributes attributes = from.attributes() ? *from.attributes() : Attributes{};
  attributes.sparsity = nullptr;
  if (type.id != from.type().id) attributes.quantization = nullptr;
  const Description description{{&type, from.dims()}, 0, from.name(), false, &attributes};
  const bool is_constant = std::exchange(allocation.read_only, false);
  Ref<Tensor> copy = type.is_string()
                         ? make_strings(description, StringReader(from).all(), allocation)
                         : clone_as(*densified(from), description, options, allocation);
  if (!is_constant) return copy;
  share(copy->storage())->freeze();
  return read_only_view(*copy);
}

}  // namespace tb
