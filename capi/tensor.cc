#include "tensorbuf/tensor.h"

#include "capi/internal/call.h"
#include "capi/internal/data_getter.h"
#include "capi/internal/spec.h"
#include "core/devices/readiness.h"
#include "core/kernels/assign.h"

using namespace tb;
using namespace tb::capi;

namespace {

// Waits, and then gives `data` the tensor's pointer, if the caller wants one.
template <class Pointer>
TB_Status wait_for_pointer(TB_Tensor handle, int32_t access, int64_t timeout_ns, Pointer* data,
                           const char* function = __builtin_FUNCTION()) {
  if (data) *data = nullptr;
  const auto wait = [&](const Call& call) {
    const Pinned<Tensor> tensor(call, handle, "tensor");
    const Use use = use_of(*tensor, Side::kHost, access);
    tensor->storage().check_on_host();
    if (data) {
      tensor->readable_data();
      if (!tensor->is_contiguous()) {
        fail(TB_CODE_FAILED_PRECONDITION, "there is no row-major pointer to ", tensor->describe(),
             "; clone it, or use its spec");
      }
    }
    begin_use(tensor->storage(), use, timeout_ns);
    if (data) *data = tensor->data();
  };
  return guard(wait, function);
}

[[gnu::noinline]] int64_t find_and_cache_dim(TB_Tensor handle, int32_t axis) {
  const auto find = [&](const Peek& held) {
    const Ints dims = static_cast<const Tensor&>(held.object()).dims();
    const auto cached_form = [&](size_t i) {
      return static_cast<uint64_t>(i < dims.size() && dims[i] < UINT32_MAX ? dims[i] + 1 : 0);
    };
    for (size_t i = 0; i < Slot::kCachedDims; i += 2)
      held.slot().dims[i / 2].store(cached_form(i) | cached_form(i + 1) << 32,
                                    std::memory_order_relaxed);
    return axis >= 0 && axis < std::ssize(dims) ? dims[axis] : -1;
  };
  return peek_any(handle, kKindsOf<Tensor>, find, "TB_Dim");
}

}  // namespace

TB_EXPORT [[gnu::flatten]] TB_Status TB_AllocateTensor(int32_t dtype, const int64_t* dims,
                                                       int32_t rank, TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    return Tensor::allocate(call.thread, row_major(dtype, dims, rank));
  });
}

TB_EXPORT [[gnu::flatten]] TB_Status TB_NewTensor(int32_t dtype, const int64_t* dims, int32_t rank,
                                                  void* data, size_t length,
                                                  TB_Deallocator deallocator, void* arg,
                                                  TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    return Tensor::wrap(call.thread, row_major(dtype, dims, rank), data, length, deallocator, arg);
  });
}

TB_EXPORT TB_Status TB_NewTensorFromSpec(const TB_TensorSpec* spec, TB_Storage storage,
                                         TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const SpecArgument wanted(spec);
    return storage == 0 ? wanted.allocate(call)
                        : wanted.over(*Pinned<Storage>(call, storage, "storage"));
  });
}

TB_EXPORT TB_Status TB_GetTensorSpec(TB_Tensor tensor, TB_TensorSpec* spec) {
  return guard([&](const Call& call) {
    write_struct(spec, "spec", spec_of(*Pinned<Tensor>(call, tensor, "tensor")));
  });
}

TB_EXPORT TB_Status TB_TensorStorage(TB_Tensor tensor, TB_Storage* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    source->storage().check_has_data();
    return source->storage().restricted(source->is_read_only());
  });
}

TB_EXPORT int32_t TB_TensorType(TB_Tensor tensor) { return cached<Tensor>(tensor, &Slot::dtype); }

TB_EXPORT int32_t TB_NumDims(TB_Tensor tensor) { return cached<Tensor>(tensor, &Slot::rank); }

TB_EXPORT int64_t TB_Dim(TB_Tensor tensor, int32_t axis) {
  const auto position = static_cast<uint32_t>(axis);
  const Slot* slot = find_slot(tensor);
  uint32_t known = 0;
  const auto load = [&](const Slot& same) {
    known = same.dims[position / 2].load(std::memory_order_acquire) >> position % 2 * 32;
  };
  if (position < Slot::kCachedDims && slot && slot->read(tensor, TB_KIND_TENSOR, load) &&
      known != 0) [[likely]]
    return known - 1;
  return find_and_cache_dim(tensor, axis);
}

TB_EXPORT int64_t TB_TensorElementCount(TB_Tensor tensor) {
  return cached<Tensor>(tensor, &Slot::count);
}

TB_EXPORT int64_t TB_TensorByteSize(TB_Tensor tensor) {
  return cached<Tensor>(tensor, &Slot::byte_size);
}

TB_EXPORT const char* TB_TensorName(TB_Tensor tensor) {
  return peek<Tensor>(tensor, [](const Tensor& held) { return held.name().data(); });
}

TB_EXPORT int64_t TB_TensorUniqueName(TB_Tensor tensor, char* out, size_t capacity) {
  return peek_text<Tensor>(tensor, out, capacity, [](const Tensor& held) {
    return held.name().empty() ? concat("tensor#", held.serial_number()) : concat(held.name());
  });
}

TB_EXPORT const void* TB_TensorData(TB_Tensor tensor) { return ready_data<Tensor, false>(tensor); }

TB_EXPORT void* TB_TensorMutableData(TB_Tensor tensor) { return ready_data<Tensor, true>(tensor); }

TB_EXPORT TB_Status TB_TensorWaitForReadReady(TB_Tensor tensor, int64_t timeout_ns,
                                              const void** data) {
  return wait_for_pointer(tensor, TB_ACCESS_READ, timeout_ns, data);
}

TB_EXPORT TB_Status TB_TensorWaitForWriteReady(TB_Tensor tensor, int64_t timeout_ns, void** data) {
  return wait_for_pointer(tensor, TB_ACCESS_WRITE, timeout_ns, data);
}

TB_EXPORT TB_Status TB_ResetVariable(TB_Tensor tensor) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    if (!target->is_variable()) {
      fail(TB_CODE_FAILED_PRECONDITION, target->describe(), " is not a variable");
    }
    HostWork work(&*target, TB_ACCESS_OVERWRITE);
    assign_zero(*target);
    work.commit();
  });
}
