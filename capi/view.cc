#include "tensorbuf/view.h"

#include "capi/internal/call.h"
#include "core/tensor/view.h"

using namespace tb;
using namespace tb::capi;

namespace {

template <class MakeView>
TB_Status create_view(TB_Tensor tensor, TB_Tensor* out, MakeView make_view,
                      const char* function = __builtin_FUNCTION()) {
  return create(
      out, [&](const Call& call) { return make_view(*Pinned<Tensor>(call, tensor, "tensor")); },
      function);
}

void check_rank(const Tensor& tensor, int32_t rank) {
  if (rank != tensor.rank())
    fail_argument("rank is ", rank, ", but the tensor's is ", tensor.rank());
}

}  // namespace

TB_EXPORT TB_Status TB_Reshape(TB_Tensor tensor, const int64_t* dims, int32_t rank,
                               TB_Tensor* out) {
  return create_view(tensor, out, [&](const Tensor& source) {
    return reshape(source, per_axis(dims, rank, "dims"));
  });
}

TB_EXPORT TB_Status TB_Transpose(TB_Tensor tensor, const int32_t* axes, int32_t rank,
                                 TB_Tensor* out) {
  return create_view(tensor, out, [&](const Tensor& source) {
    if (axes || rank != 0) check_rank(source, rank);
    return axes ? transpose(source, per_axis(axes, rank, "axes")) : transpose(source);
  });
}

TB_EXPORT [[gnu::flatten]] TB_Status TB_Slice(TB_Tensor tensor, int32_t axis, int64_t start,
                                              int64_t count, int64_t step, TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    return is_plain_slice(*source, axis, start, count, step)
               ? source->plain_slice(call.thread, axis, start, count, step)
               : slice(*source, axis, start, count, step);
  });
}

TB_EXPORT TB_Status TB_Index(TB_Tensor tensor, int32_t axis, int64_t index, TB_Tensor* out) {
  return create_view(tensor, out,
                     [&](const Tensor& source) { return tb::index(source, axis, index); });
}

TB_EXPORT TB_Status TB_SliceAxes(TB_Tensor tensor, const int64_t* starts, const int64_t* counts,
                                 const int64_t* steps, int32_t rank, uint64_t dropped_axes,
                                 TB_Tensor* out) {
  return create_view(tensor, out, [&](const Tensor& source) {
    check_rank(source, rank);
    return slice_axes(source, {per_axis(starts, rank, "starts"), per_axis(counts, rank, "counts"),
                               steps ? per_axis(steps, rank, "steps") : Ints(), dropped_axes});
  });
}

TB_EXPORT TB_Status TB_Broadcast(TB_Tensor tensor, const int64_t* dims, int32_t rank,
                                 TB_Tensor* out) {
  return create_view(tensor, out, [&](const Tensor& source) {
    return broadcast(source, per_axis(dims, rank, "dims"));
  });
}

TB_EXPORT TB_Status TB_Bitcast(TB_Tensor tensor, int32_t dtype, TB_Tensor* out) {
  return create_view(tensor, out,
                     [&](const Tensor& source) { return bitcast(source, element_type(dtype)); });
}

TB_EXPORT TB_Status TB_Rename(TB_Tensor tensor, const char* name, TB_Tensor* out) {
  return create_view(tensor, out,
                     [&](const Tensor& source) { return rename(source, name ? name : ""); });
}

TB_EXPORT TB_Status TB_RawView(TB_Tensor tensor, TB_Tensor* out) {
  return create_view(tensor, out, raw_view);
}
