#include "capi/internal/spec.h"

#include "capi/internal/allocation.h"
#include "core/devices/readiness.h"
#include "core/kernels/assign.h"
#include "core/tensor/string_tensor.h"

namespace tb::capi {
namespace {

constexpr uint32_t kDescribingFlags = TB_TENSOR_VARIABLE | TB_TENSOR_UNKNOWN_RANK;

Signature read_signature(const TB_TensorSpec& spec, Ints dims) {
  if ((spec.flags & TB_TENSOR_UNKNOWN_RANK) != 0) {
    if (spec.signature) fail_argument("spec has both a signature and TB_TENSOR_UNKNOWN_RANK");
    return Signature::of_unknown_rank();
  }
  return spec.signature ? Signature({spec.signature, dims.size()}, dims) : Signature();
}

Quantization::Shared read_quantization(const TB_TensorSpec& spec, const Layout& layout) {
  Quantization::Shared general;
  if (spec.quantization) {
    general = Quantization::make(read_struct(spec.quantization, "spec->quantization"), layout);
  }
  if (spec.scale == 0) {
    if (spec.zero_point != 0) fail_argument("spec->zero_point is set, but spec->scale is 0");
    return general;
  }
  const auto scale = static_cast<float>(spec.scale);
  if (scale == 0) fail_argument("spec->scale is too small for a float");
  const TB_Quantization pair{sizeof pair, &scale, &spec.zero_point, 1, 0, 0, 0};
  Quantization::Shared legacy = with_context([] { return "spec->scale and spec->zero_point"; },
                                             [&] { return Quantization::make(pair, layout); });
  if (general && *general != *legacy) {
    fail_argument("spec->scale and spec->zero_point disagree with spec->quantization");
  }
  return general ? general : legacy;
}

void describe_attributes(const Tensor& tensor, const Attributes& attributes, TB_TensorSpec& spec) {
  if (attributes.is_variable) spec.flags |= TB_TENSOR_VARIABLE;
  if (attributes.signature.has_unknown_rank()) spec.flags |= TB_TENSOR_UNKNOWN_RANK;
  if (!attributes.signature.numbers().empty())
    spec.signature = attributes.signature.numbers().data();
  if (const Quantization* quantization = tensor.quantization()) {
    spec.quantization = &quantization->as_public();
    if (quantization->is_per_tensor()) {
      spec.scale = quantization->scales()[0];
      spec.zero_point = spec.scale == 0 ? 0 : quantization->zero_points()[0];
    }
  }
  if (tensor.sparsity()) {
    spec.sparsity = &tensor.sparsity()->as_public();
    spec.is_contiguous = 0;
  }
  if (tensor.type().is_string()) spec.string_capacity = string_capacity(tensor);
}

}  // namespace

SpecArgument::SpecArgument(const TB_TensorSpec* spec)
    : spec_(read_struct(spec, "spec")), layout_(row_major(spec_.dtype, spec_.dims, spec_.rank)) {
  if (spec_.reserved != 0) fail_argument("spec->reserved is not 0");
  if (spec_.string_capacity != 0 && !layout_.type->is_string()) {
    fail_argument("spec->string_capacity is set, but dtype is ", layout_.type->name);
  }
  // A described view of strings has strides, and must still serve to make its like.
  if (spec_.strides && !layout_.type->is_string()) {
    layout_.strides = {spec_.strides, layout_.dims.size()};
  }
  measure(layout_);
  attributes_.signature = read_signature(spec_, layout_.dims);
  attributes_.is_variable = (spec_.flags & TB_TENSOR_VARIABLE) != 0;
  attributes_.quantization = read_quantization(spec_, layout_);
  if (spec_.sparsity) {
    if (attributes_.is_variable)
      fail_argument("spec is a variable, but a sparse tensor cannot be written");
    attributes_.sparsity =
        std::make_shared<Sparsity>(read_struct(spec_.sparsity, "spec->sparsity"), layout_);
  }
}

Description SpecArgument::description() const {
  return {layout_, static_cast<int64_t>(spec_.byte_offset), spec_.name ? spec_.name : "",
          (spec_.flags & TB_MEMORY_READ_ONLY) != 0, &attributes_};
}

Ref<Tensor> SpecArgument::allocate(const Call& call) const {
  if (spec_.data && spec_.allocation_type == 0) {
    fail_argument("spec->data is not an input; wrap the memory with TB_NewStorage");
  }
  const uint32_t flags = spec_.flags & ~kDescribingFlags;
  if ((flags & TB_TENSOR_DATALESS) != 0) {
    expect_no_flags(flags & ~(TB_TENSOR_DATALESS | TB_MEMORY_READ_ONLY));
    if (spec_.allocator != 0 || spec_.alignment != 0) {
      fail_argument("spec has an allocator or an alignment, but is dataless");
    }
    return Tensor::dataless(description());
  }
  if (spec_.device_type != 0 && spec_.device_type != TB_DEVICE_CPU) {
    fail(TB_CODE_UNIMPLEMENTED, "cannot allocate on device_type ", spec_.device_type);
  }
  const Allocation allocation(call, spec_.allocator, spec_.alignment, flags);
  if (layout_.type->is_string()) {
    return allocate_strings(description(), spec_.string_capacity, allocation.options());
  }
  const AllocateOptions& options = allocation.options();
  Ref<Tensor> tensor = Tensor::allocate_as(description(), options);
  if (options.zeroed || options.shared) fill_with_zero_points(*tensor);
  return tensor;
}

Ref<Tensor> SpecArgument::over(const Storage& storage) const {
  if (spec_.allocator != 0 || spec_.alignment != 0) {
    fail_argument("spec has an allocator or an alignment, but the memory is given");
  }
  expect_no_flags(spec_.flags & ~(kDescribingFlags | TB_MEMORY_READ_ONLY));
  return Tensor::over(share(storage), description());
}

TB_TensorSpec spec_of(const Tensor& tensor) {
  const Storage& storage = tensor.storage();
  TB_TensorSpec spec{};
  spec.dtype = tensor.type().id;
  spec.rank = tensor.rank();
  spec.dims = tensor.dims().data();
  spec.strides = tensor.strides().data();
  spec.name = tensor.name().data();
  spec.byte_offset = tensor.byte_offset();
  spec.flags = tensor.is_read_only() ? TB_MEMORY_READ_ONLY : 0;
  spec.is_contiguous = tensor.is_contiguous() ? 1 : 0;
  spec.data = host_is_ready(storage, false) ? tensor.data() : nullptr;
  spec.element_count = tensor.count();
  spec.byte_size = tensor.byte_size();
  spec.device_type = storage.device().type;
  spec.device_id = storage.device().id;
  spec.allocation_type = storage.allocation_type();
  if (tensor.attributes()) describe_attributes(tensor, *tensor.attributes(), spec);
  return spec;
}

}  // namespace tb::capi
