#include "core/tensor/view.h"

#include <algorithm>
#include <bitset>
#include <optional>

namespace tb {
namespace {

// The attributes for a view in another shape. `axes` tells which of the tensor's axes each of the
// view's was; without it, the signature is dropped.
template <class Carry>
std::optional<Attributes> carried(const Tensor& tensor, std::optional<Ints> axes, Ints dims,
                                  Carry carry_quantization) {
  if (!tensor.attributes()) return std::nullopt;
  if (tensor.sparsity()) {
    fail(TB_CODE_FAILED_PRECONDITION, "a sparse tensor has no view in another shape; clone ",
         tensor.describe(), " first");
  }
  Attributes attributes = *tensor.attributes();
  attributes.signature = axes ? attributes.signature.for_view(*axes, dims) : Signature();
  if (attributes.quantization)
    attributes.quantization = carry_quantization(*attributes.quantization);
  return attributes;
}

AxisList axes_but(const Tensor& tensor, int32_t left_out = -1) {
  AxisList axes;
  for (int32_t axis = 0; axis < tensor.rank(); ++axis) {
    if (axis != left_out) axes.push_back(axis);
  }
  return axes;
}

AxisList pick(Ints numbers, Ints axes) {
  AxisList picked;
  for (const int64_t axis : axes) picked.push_back(numbers[axis]);
  return picked;
}

// A view whose first element is `skipped` of the tensor's elements away from the tensor's own.
Ref<Tensor> view(const Tensor& tensor, const Layout& layout,
                 const std::optional<Attributes>& attributes, int64_t skipped = 0,
                 bool read_only = false) {
  read_only |= tensor.is_read_only();
  const Attributes* kept = attributes ? &*attributes : nullptr;
  // With no bytes to share, the view is described as it would be allocated.
  if (tensor.is_dataless()) {
    return Tensor::dataless({{layout.type, layout.dims}, 0, tensor.name(), read_only, kept});
  }
  const ElementType& type = tensor.type();
  const int64_t blocks = type.is_block() ? skipped / type.block_length : skipped;
  const __int128_t bits = __int128_t{blocks} * type.bits;
  if (bits % 8 != 0 || blocks * type.block_length != skipped) {
    fail(TB_CODE_FAILED_PRECONDITION, "a view of ", type.name, " must start on a ",
         type.is_block() ? "block" : "byte", ", but element ", skipped, " does not");
  }
  return Tensor::over(share(tensor.storage()),
                      {layout, tensor.byte_offset() + static_cast<int64_t>(bits / 8), tensor.name(),
                       read_only, kept});
}

inline void check_run(const Tensor& tensor, int32_t axis, int64_t start, int64_t count,
                      int64_t step) {
  if (step == 0) fail_argument("step is 0 for axis ", axis);
  if (count < 0) fail_argument("count is negative for axis ", axis, ": ", count);
  const int64_t dim = tensor.dims()[axis];
  const __int128_t last = start + __int128_t{count - 1} * step;
  const bool fits =
      start >= 0 && (count == 0 ? start <= dim : start < dim && last >= 0 && last < dim);
  if (!fits) {
    fail(TB_CODE_OUT_OF_RANGE, "start ", start, ", count ", count, " and step ", step,
         " leave axis ", axis, " of ", describe_shape(tensor.layout()));
  }
}

// An empty tensor's strides lead nowhere, so its views stay where it is.
int64_t elements_before(const Tensor& tensor, int32_t axis, int64_t position) {
  return tensor.count() == 0 ? 0 : position * tensor.strides()[axis];
}

AxisList resolve_dims(const Tensor& tensor, Ints dims) {
  AxisList resolved(dims);
  const auto unknown = static_cast<size_t>(std::ranges::find(dims, -1) - dims.begin());
  if (unknown < dims.size()) {
    resolved[unknown] = 1;
    const int64_t known = measure({&element_type(TB_UINT2), resolved}).count;  // any count fits
    if (known == 0) fail_argument("the -1 in dims ", dims, " could be any size");
    resolved[unknown] = tensor.count() / known;
  }
  if (measure({&tensor.type(), resolved}).count != tensor.count()) {
    fail_argument("dims ", dims, " do not hold the ", tensor.count(), " elements of ",
                  describe_shape(tensor.layout()));
  }
  return resolved;
}

// The tensor's axes form runs that one stride can walk. New axes may split a run, not span two.
std::optional<AxisList> strides_for_reshape(const Tensor& tensor, Ints dims) {
  AxisList strides(dims);
  int32_t old_axis = tensor.rank() - 1;
  int64_t stride = 0;
  int64_t left_in_run = 1;
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (left_in_run == 1 && dims[axis] > 1) {
      for (; old_axis >= 0; --old_axis) {
        const int64_t old_dim = tensor.dims()[old_axis];
        const int64_t old_stride = tensor.strides()[old_axis];
        if (left_in_run == 1) stride = old_stride;
        if (old_dim > 1 && old_stride != stride * left_in_run) break;
        left_in_run *= old_dim;
      }
    }
    if (left_in_run % dims[axis] != 0) return std::nullopt;
    strides[axis] = stride;
    stride *= dims[axis];
    left_in_run /= dims[axis];
  }
  return strides;
}

}  // namespace

int32_t checked_axis(const Tensor& tensor, int32_t given) {
  const int32_t axis = from_start(given, tensor.rank());
  if (axis < 0 || axis >= tensor.rank()) {
    fail_argument("axis ", given, " is not an axis of ", describe_shape(tensor.layout()));
  }
  return axis;
}

Ref<Tensor> reshape(const Tensor& tensor, Ints dims) {
  const AxisList resolved = resolve_dims(tensor, dims);
  const auto attributes = carried(tensor, std::nullopt, resolved, [&](const Quantization& old) {
    return old.reshaped(tensor.dims(), resolved);
  });
  if (tensor.is_contiguous()) return view(tensor, {&tensor.type(), resolved}, attributes);
  const std::optional<AxisList> strides = strides_for_reshape(tensor, resolved);
  if (!strides) {
    fail(TB_CODE_FAILED_PRECONDITION, describe_shape(tensor.layout()), " with strides ",
         tensor.strides(), " cannot take dims ", dims, " without a copy; clone it first");
  }
  return view(tensor, {&tensor.type(), resolved, *strides}, attributes);
}

Ref<Tensor> transpose(const Tensor& tensor, std::span<const int32_t> axes) {
  const int32_t rank = tensor.rank();
  AxisList order;
  std::bitset<TB_MAX_RANK> used;
  for (int32_t i = 0; i < rank; ++i) {
    const int32_t given = axes.empty() ? rank - 1 - i : axes[i];
    const int32_t axis = from_start(given, rank);
    if (axis < 0 || axis >= rank) {
      fail_argument("axes[", i, "] is ", given, ", not an axis of ",
                    describe_shape(tensor.layout()));
    }
    if (used[axis]) fail_argument("axes names axis ", axis, " twice");
    used[axis] = true;
    order.push_back(axis);
  }
  const AxisList dims = pick(tensor.dims(), order);
  return view(
      tensor, {&tensor.type(), dims, pick(tensor.strides(), order)},
      carried(tensor, order, dims, [&](const Quantization& old) { return old.transposed(order); }));
}

Ref<Tensor> slice(const Tensor& tensor, int32_t axis, int64_t start, int64_t count, int64_t step) {
  axis = checked_axis(tensor, axis);
  check_run(tensor, axis, start, count, step);
  AxisList dims(tensor.dims());
  AxisList strides(tensor.strides());
  dims[axis] = count;
  if (count > 1) strides[axis] *= step;
  const auto attributes = carried(tensor, axes_but(tensor), dims, [&](const Quantization& old) {
    return old.sliced(axis, start, count, step);
  });
  return view(tensor, {&tensor.type(), dims, strides}, attributes,
              count == 0 ? 0 : elements_before(tensor, axis, start));
}

Ref<Tensor> index(const Tensor& tensor, int32_t axis, int64_t position) {
  axis = checked_axis(tensor, axis);
  if (position < 0 || position >= tensor.dims()[axis]) {
    fail(TB_CODE_OUT_OF_RANGE, "index ", position, " is outside axis ", axis, " of ",
         describe_shape(tensor.layout()));
  }
  const AxisList kept = axes_but(tensor, axis);
  const AxisList dims = pick(tensor.dims(), kept);
  const auto attributes = carried(
      tensor, kept, dims, [&](const Quantization& old) { return old.indexed(axis, position); });
  return view(tensor, {&tensor.type(), dims, pick(tensor.strides(), kept)}, attributes,
              elements_before(tensor, axis, position));
}

Ref<Tensor> slice_axes(const Tensor& tensor, const AxisSlices& slices) {
  const Ints starts = slices.starts, counts = slices.counts, steps = slices.steps;
  const std::bitset<TB_MAX_RANK> dropped(slices.dropped_axes);
  const int32_t rank = tensor.rank();
  if ((dropped >> rank).any()) {
    fail_argument("dropped_axes names an axis that ", describe_shape(tensor.layout()), " lacks");
  }
  const auto step_of = [&](int64_t axis) { return steps.empty() ? 1 : steps[axis]; };
  const auto is_whole = [&](int64_t axis) {
    return counts[axis] == tensor.dims()[axis] && (step_of(axis) == 1 || counts[axis] < 2);
  };
  AxisList kept, dims, strides;
  int64_t skipped = 0;
  for (int32_t axis = 0; axis < rank; ++axis) {
    check_run(tensor, axis, starts[axis], counts[axis], step_of(axis));
    if (counts[axis] > 0) skipped += elements_before(tensor, axis, starts[axis]);
    if (!dropped[axis]) {
      kept.push_back(axis);
      dims.push_back(counts[axis]);
      strides.push_back(tensor.strides()[axis] * (counts[axis] > 1 ? step_of(axis) : 1));
    } else if (counts[axis] != 1) {
      fail_argument("counts[", axis, "] is ", counts[axis],
                    ", but must be 1 for an axis in dropped_axes");
    }
  }
  if (dropped.none() && std::ranges::all_of(Ints(kept), is_whole)) return share(tensor);
  if (std::ranges::count(counts, 0) > 0) skipped = 0;

  const auto attributes = carried(tensor, kept, dims, [&](const Quantization& old) {
    // Dropping comes first, since it may leave no blocks for a slice to break up.
    Quantization::Shared result = old.shared_from_this();
    for (int32_t axis = rank; axis-- > 0;) {
      if (dropped[axis]) result = result->indexed(axis, starts[axis]);
    }
    for (int32_t axis = 0; axis < std::ssize(kept); ++axis) {
      const int64_t from = kept[axis];
      if (is_whole(from)) continue;
      result = result->sliced(axis, starts[from], dims[axis], step_of(from));
    }
    return result;
  });
  return view(tensor, {&tensor.type(), dims, strides}, attributes, skipped);
}

void check_broadcastable(const Layout& layout, Ints dims) {
  const auto fits = [](int64_t from, int64_t to) { return from == 1 || from == to; };
  const size_t rank = layout.dims.size();
  if (rank > dims.size() || !std::ranges::equal(layout.dims, dims.last(rank), fits)) {
    fail_argument(describe_shape(layout), " cannot be broadcast to dims ", dims);
  }
}

Ref<Tensor> broadcast(const Tensor& tensor, Ints dims) {
  check_broadcastable(tensor.layout(), dims);
  const size_t added = dims.size() - tensor.rank();
  AxisList strides;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool repeats = axis < added || tensor.dims()[axis - added] == 1;
    strides.push_back(repeats ? 0 : tensor.strides()[axis - added]);
  }
  const Layout layout{&tensor.type(), dims, strides};
  const auto attributes = carried(tensor, std::nullopt, dims, [&](const Quantization& old) {
    measure(layout);
    return old.broadcast(tensor.dims(), dims);
  });
  return view(tensor, layout, attributes, 0, true);
}

Ref<Tensor> bitcast(const Tensor& tensor, const ElementType& type) {
  const ElementType& old_type = tensor.type();
  check_has_values(type);
  if (tensor.quantization() || tensor.sparsity() || old_type.is_string() || old_type.is_opaque()) {
    fail(TB_CODE_FAILED_PRECONDITION, "cannot bitcast ", tensor.describe(),
         old_type.is_opaque() ? "" : "; take its raw view first");
  }
  const Attributes attributes{.is_variable = tensor.is_variable()};
  if (type.bits == old_type.bits && type.block_length == old_type.block_length) {
    return view(tensor, {&type, tensor.dims(), tensor.strides()}, attributes);
  }

  const auto refuse = [&](const char* reason) {
    fail(TB_CODE_FAILED_PRECONDITION, describe_shape(tensor.layout()), " with strides ",
         tensor.strides(), " cannot be bitcast to ", type.name, ": ", reason);
  };
  const auto in_new_elements = [&](int64_t old_elements, const char* reason) {
    const __int128_t bits = __int128_t{old_elements / old_type.block_length} * old_type.bits;
    if (bits % type.bits != 0) refuse(reason);
    const __int128_t elements = bits / type.bits * type.block_length;
    if (elements != static_cast<int64_t>(elements)) refuse("its size would overflow");
    return static_cast<int64_t>(elements);
  };
  if (tensor.rank() == 0) refuse("it has no axis to resize");
  if (tensor.strides().back() != 1) refuse("its last axis is not contiguous");
  AxisList dims(tensor.dims());
  dims.back() = in_new_elements(dims.back(), "its last axis is not a whole number of those");
  if (tensor.is_contiguous()) return view(tensor, {&type, dims}, attributes);
  AxisList strides(tensor.strides());
  for (size_t axis = 0; axis + 1 < dims.size(); ++axis) {
    if (dims[axis] > 1) {
      strides[axis] = in_new_elements(strides[axis], "a stride is not a whole number of those");
    }
  }
  return view(tensor, {&type, dims, strides}, attributes);
}

Ref<Tensor> rename(const Tensor& tensor, std::string_view name) {
  Description description = tensor.description();
  description.name = name;
  return Tensor::over(share(tensor.storage()), description);
}

Ref<Tensor> read_only_view(const Tensor& tensor) {
  Description description = tensor.description();
  description.read_only = true;
  return Tensor::over(share(tensor.storage()), description);
}

Ref<Tensor> with_quantization(const Tensor& tensor, Quantization::Shared quantization) {
  Attributes attributes = tensor.attributes() ? *tensor.attributes() : Attributes{};
  attributes.quantization = std::move(quantization);
  return view(tensor, tensor.layout(), attributes);
}

Ref<Tensor> raw_view(const Tensor& tensor) {
  const Attributes attributes{.is_variable = tensor.is_variable()};
  if (tensor.type().is_string()) {
    const int64_t size = tensor.byte_size();
    const Layout bytes{&element_type(TB_UINT8), {&size, 1}};
    return Tensor::over(share(tensor.storage()),
                        {bytes, 0, tensor.name(), tensor.is_read_only(), &attributes});
  }
  if (!tensor.sparsity()) return with_quantization(tensor, nullptr);
  const int64_t count = tensor.sparsity()->value_count();
  return view(tensor, {&tensor.type(), {&count, 1}}, attributes);
}

}  // namespace tb
