#include "tensorbuf/copy.h"

#include <algorithm>

#include "capi/internal/allocation.h"
#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/kernels/assign.h"
#include "core/kernels/densify.h"
#include "core/kernels/stretch.h"
#include "core/os/workers.h"

using namespace tb;
using namespace tb::capi;

namespace {

Numbers read_numbers(const float* floats, const double* doubles, size_t count, const char* name) {
  if (!floats && !doubles) return {};
  if (floats && doubles) fail_argument(name, " is set both as floats and as doubles");
  if (count == 0) fail_argument(name, " is set, but options->count is 0");
  return floats ? Numbers(array_argument(floats, count, name))
                : Numbers(array_argument(doubles, count, name));
}

// TB_COPY_BROADCAST is about the source's shape, and the rest about its values.
struct CopyRequest {
  explicit CopyRequest(uint32_t flags)
      : broadcasts((flags & TB_COPY_BROADCAST) != 0),
        options(copy_options(flags & ~uint32_t{TB_COPY_BROADCAST})) {}

  bool broadcasts;
  CopyOptions options;
};

CopyRequest read_options(const TB_CopyOptions* caller) {
  if (!caller) return CopyRequest(0);
  const TB_CopyOptions given = read_struct(caller, "options");
  if (given.reserved != 0) fail_argument("options->reserved is not 0");
  if (given.max_threads < 0) fail_argument("options->max_threads is negative: ", given.max_threads);
  CopyRequest request(given.flags);
  CopyOptions& options = request.options;
  options.max_threads = given.max_threads;
  options.axis = given.axis;
  options.scales = read_numbers(given.scales, given.double_scales, given.count, "options->scales");
  options.biases = read_numbers(given.biases, given.double_biases, given.count, "options->biases");
  return request;
}

void copy(const Call& call, TB_Tensor to, TB_Tensor from, CopyRequest request) {
  const Pinned<Tensor> target(call, to, "to");
  const Pinned<Tensor> source(call, from, "from");
  const Ints dims = target->dims();
  request.options.axis = from_start(request.options.axis, dims.size());
  const bool stretches = request.broadcasts && !std::ranges::equal(source->dims(), dims);
  if (stretches) {
    check_stretchable(*source, dims);
  } else {
    check_same_shape(*target, *source);
  }
  HostWork work(&*target, TB_ACCESS_OVERWRITE, &source->storage());
  assign(*target, stretches ? *stretched(*source, dims) : *source, request.options);
  work.commit();
}

}  // namespace

TB_EXPORT TB_Status TB_CopyTensor(TB_Tensor to, TB_Tensor from, uint32_t flags) {
  return guard([&](const Call& call) { copy(call, to, from, CopyRequest(flags)); });
}

TB_EXPORT TB_Status TB_CopyTensorWithOptions(TB_Tensor to, TB_Tensor from,
                                             const TB_CopyOptions* options) {
  return guard([&](const Call& call) { copy(call, to, from, read_options(options)); });
}

TB_EXPORT TB_Status TB_CloneTensor(TB_Tensor tensor, int32_t dtype, uint32_t flags,
                                   TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    const ElementType& type = dtype == 0 ? source->type() : element_type(dtype);
    const uint32_t memory_flags = flags & (TB_MEMORY_READ_ONLY | TB_MEMORY_SHARED);
    const CopyOptions options = copy_options(flags & ~memory_flags);
    const HostWork work(*source);
    return duplicate(*source, type, options, Allocation(call, 0, 0, memory_flags).options());
  });
}

TB_EXPORT TB_Status TB_TensorRead(TB_Tensor tensor, void* to, size_t length) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    auto* bytes = static_cast<std::byte*>(length > 0 ? non_null(to, "to") : to);
    check_length(*source, length);
    const HostWork work(*source);
    (source->sparsity() ? read_sparse : read_bytes)(*source, {bytes, length});
  });
}

TB_EXPORT TB_Status TB_TensorWrite(TB_Tensor tensor, const void* from, size_t length) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    const auto* bytes = static_cast<const std::byte*>(length > 0 ? non_null(from, "from") : from);
    check_length(*target, length);
    if (length == 0) return write_bytes(*target, {});
    const bool is_whole = length == static_cast<size_t>(target->byte_size());
    HostWork work(&*target, is_whole ? TB_ACCESS_OVERWRITE : TB_ACCESS_WRITE);
    write_bytes(*target, {bytes, length});
    work.commit();
  });
}

TB_EXPORT TB_Status TB_SetMaxThreads(int32_t count) {
  return guard([&](const Call& /*call*/) {
    if (count < 0) fail_argument("count is ", count, ", but must not be negative");
    os::set_max_threads(count);
  });
}

TB_EXPORT int32_t TB_MaxThreads() {
  int32_t count = -1;
  guard([&](const Call& /*call*/) { count = os::max_threads(); });
  return count;
}
