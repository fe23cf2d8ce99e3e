#include "tensorbuf/tensor.h"

#include "capi/internal/allocation.h"
#include "capi/internal/call.h"

using namespace tb;
using namespace tb::capi;

namespace {

// Gives `data` the tensor's pointer, if the caller wants one.
template <class Pointer>
void give_pointer(const Tensor& tensor, Pointer pointer, Pointer* data) {
  if (!data) return;
  if (!tensor.is_contiguous()) {
    fail(TB_CODE_FAILED_PRECONDITION, "there is no row-major pointer to ", tensor.describe(),
         "; clone it, or use its spec");
  }
  *data = pointer;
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
    const TB_TensorSpec wanted = read_struct(spec, "spec");
    if (wanted.reserved != 0) fail_argument("spec->reserved is not 0");
    Layout layout = row_major(wanted.dtype, wanted.dims, wanted.rank);
    if (wanted.strides) layout.strides = {wanted.strides, layout.dims.size()};
    const std::string_view name = wanted.name ? wanted.name : "";
    if (storage == 0) {
      if (wanted.data && wanted.allocation_type == 0) {
        fail_argument("spec->data is not an input; wrap the memory with TB_NewStorage");
      }
      if (wanted.device_type != 0 && wanted.device_type != TB_DEVICE_CPU) {
        fail(TB_CODE_UNIMPLEMENTED, "cannot allocate on device_type ", wanted.device_type);
      }
      const Allocation allocation(call, wanted.allocator, wanted.alignment, wanted.flags);
      return Tensor::allocate(call.thread, layout, name, allocation.options());
    }
    const Pinned<Storage> source(call, storage, "storage");
    if (wanted.allocator != 0 || wanted.alignment != 0) {
      fail_argument("spec has an allocator or an alignment, but storage is given");
    }
    const bool read_only = Flags(wanted.flags, TB_MEMORY_READ_ONLY).has(TB_MEMORY_READ_ONLY);
    return Tensor::over(share(*source),
                        {layout, static_cast<int64_t>(wanted.byte_offset), name, read_only});
  });
}

TB_EXPORT TB_Status TB_GetTensorSpec(TB_Tensor tensor, TB_TensorSpec* spec) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    TB_TensorSpec facts{};
    facts.dtype = source->type().id;
    facts.rank = source->rank();
    facts.dims = source->dims().data();
    facts.strides = source->strides().data();
    facts.name = source->name().data();
    facts.byte_offset = source->byte_offset();
    facts.flags = source->is_read_only() ? TB_MEMORY_READ_ONLY : 0;
    facts.is_contiguous = source->is_contiguous() ? 1 : 0;
    facts.data = source->data();
    facts.element_count = source->count();
    facts.byte_size = source->byte_size();
    facts.device_type = source->storage().device().type;
    facts.device_id = source->storage().device().id;
    facts.allocation_type = source->storage().allocation_type();
    write_struct(spec, "spec", facts);
  });
}

TB_EXPORT TB_Status TB_TensorStorage(TB_Tensor tensor, TB_Storage* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    return source->storage().restricted(source->is_read_only());
  });
}

TB_EXPORT int32_t TB_TensorType(TB_Tensor tensor) { return cached<Tensor>(tensor, &Slot::dtype); }

TB_EXPORT int32_t TB_NumDims(TB_Tensor tensor) { return cached<Tensor>(tensor, &Slot::rank); }

TB_EXPORT int64_t TB_Dim(TB_Tensor tensor, int32_t axis) {
  return peek<Tensor>(tensor, [&](const Tensor& held) {
    return axis >= 0 && axis < held.rank() ? held.dims()[axis] : -1;
  });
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

TB_EXPORT const void* TB_TensorData(TB_Tensor tensor) {
  return cached<Tensor>(tensor, &Slot::data);
}

TB_EXPORT void* TB_TensorMutableData(TB_Tensor tensor) {
  return cached<Tensor>(tensor, &Slot::mutable_data);
}

TB_EXPORT TB_Status TB_TensorWaitForReadReady(TB_Tensor tensor, int64_t /*timeout_ns*/,
                                              const void** data) {
  if (data) *data = nullptr;
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    give_pointer<const void*>(*source, source->readable_data(), data);
  });
}

TB_EXPORT TB_Status TB_TensorWaitForWriteReady(TB_Tensor tensor, int64_t /*timeout_ns*/,
                                               void** data) {
  if (data) *data = nullptr;
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    give_pointer<void*>(*target, target->writable_data(), data);
  });
}
