#include "tensorbuf/batch.h"

#include <vector>

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/devices/tracker.h"
#include "core/kernels/assign.h"
#include "core/kernels/concatenate.h"
#include "core/kernels/take.h"

using namespace tb;
using namespace tb::capi;

namespace {

// A HostWork covers one source. Any other that has met a fence or a delegate is copied first.
Ref<Tensor> ready_source(const Call& call, TB_Tensor handle, const char* name) {
  const Pinned<Tensor> tensor(call, handle, name);
  tensor->storage().check_on_host();
  if (!Tracker::find(tensor->storage())) return share(*tensor);
  const HostWork reading(*tensor);
  return duplicate(*tensor, tensor->type(), {}, {});
}

Concatenation concatenation_of(const Call& call, const TB_Tensor* tensors, size_t count,
                               int32_t axis, TB_Tensor padding, uint32_t flags) {
  const CopyOptions options = copy_options(flags & ~uint32_t{TB_CONCATENATE_STACK});
  std::vector<Ref<Tensor>> parts;
  for (const TB_Tensor handle : array_argument(tensors, count, "tensors")) {
    parts.push_back(with_context([&] { return concat("tensors[", parts.size(), "]"); },
                                 [&] { return ready_source(call, handle, ""); }));
  }
  return {std::move(parts), axis, (flags & TB_CONCATENATE_STACK) != 0,
          padding == 0 ? Ref<Tensor>() : ready_source(call, padding, "padding"), options};
}

}  // namespace

TB_EXPORT TB_Status TB_Take(TB_Tensor from, int32_t axis, TB_Tensor indices, int32_t dtype,
                            uint32_t flags, TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, from, "from");
    const Take take(*source, axis, *ready_source(call, indices, "indices"), copy_options(flags));
    const ElementType& type = dtype == 0 ? type_of_values(*source) : element_type(dtype);
    const HostWork work(*source);
    return take.make(type);
  });
}

TB_EXPORT TB_Status TB_TakeInto(TB_Tensor to, TB_Tensor from, int32_t axis, TB_Tensor indices,
                                uint32_t flags) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, to, "to"), source(call, from, "from");
    const Take take(*source, axis, *ready_source(call, indices, "indices"), copy_options(flags));
    take.check_target(*target);
    HostWork work(&*target, TB_ACCESS_OVERWRITE, &source->storage());
    take.write(*target);
    work.commit();
  });
}

TB_EXPORT TB_Status TB_Concatenate(const TB_Tensor* tensors, size_t count, int32_t axis,
                                   TB_Tensor padding, int32_t dtype, uint32_t flags,
                                   TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Concatenation joined = concatenation_of(call, tensors, count, axis, padding, flags);
    return joined.make(dtype == 0 ? joined.common_type() : element_type(dtype));
  });
}

TB_EXPORT TB_Status TB_ConcatenateInto(TB_Tensor to, const TB_Tensor* tensors, size_t count,
                                       int32_t axis, TB_Tensor padding, uint32_t flags) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, to, "to");
    const Concatenation joined = concatenation_of(call, tensors, count, axis, padding, flags);
    joined.check_target(*target);
    HostWork work(&*target, TB_ACCESS_OVERWRITE);
    joined.write(*target);
    work.commit();
  });
}
