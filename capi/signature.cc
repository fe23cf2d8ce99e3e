#include "tensorbuf/signature.h"

#include <algorithm>

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/kernels/resize.h"

using namespace tb;
using namespace tb::capi;

namespace {

bool is_partial_shape(const int64_t* dims, int32_t rank) {
  if (rank < TB_UNKNOWN_RANK || rank > TB_MAX_RANK) return false;
  return rank <= 0 || (dims && std::all_of(dims, dims + rank,
                                           [](int64_t dim) { return dim >= TB_UNKNOWN_DIM; }));
}

}  // namespace

TB_EXPORT int32_t TB_ShapesAreCompatible(const int64_t* first, int32_t first_rank,
                                         const int64_t* second, int32_t second_rank) {
  if (!is_partial_shape(first, first_rank) || !is_partial_shape(second, second_rank)) return -1;
  if (first_rank == TB_UNKNOWN_RANK || second_rank == TB_UNKNOWN_RANK) return 1;
  return are_compatible(Ints(first, first_rank), Ints(second, second_rank)) ? 1 : 0;
}

TB_EXPORT TB_Status TB_Resize(TB_Tensor tensor, const int64_t* dims, int32_t rank, TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    const Ints wanted = per_axis(dims, rank, "dims");
    check_resize(*source, wanted);
    std::optional<HostWork> work;
    if (!source->is_dataless()) work.emplace(*source);
    return resize(*source, wanted);
  });
}
