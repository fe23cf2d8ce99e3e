#include "tensorbuf/dlpack.h"

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/interop/dlpack.h"

using namespace tb;
using namespace tb::capi;

namespace {

template <class Managed>
TB_Status to_dlpack(TB_Tensor tensor, Managed** out, const char* function = __builtin_FUNCTION()) {
  if (out) *out = nullptr;
  return guard(
      [&](const Call& call) {
        non_null(out, "out");
        const Pinned<Tensor> source(call, tensor, "tensor");
        source->check_exportable("DLPack");
        wait_until_ready(source->storage());
        *out = export_dlpack<Managed>(*source);
      },
      function);
}

}  // namespace

TB_EXPORT TB_Status TB_ToDLPack(TB_Tensor tensor, DLManagedTensorVersioned** out) {
  return to_dlpack(tensor, out);
}

TB_EXPORT TB_Status TB_ToLegacyDLPack(TB_Tensor tensor, DLManagedTensor** out) {
  return to_dlpack(tensor, out);
}

TB_EXPORT TB_Status TB_FromDLPack(DLManagedTensorVersioned* managed, TB_Tensor* out) {
  return create(out,
                [&](const Call& /*call*/) { return import_dlpack(*non_null(managed, "managed")); });
}

TB_EXPORT TB_Status TB_FromLegacyDLPack(DLManagedTensor* managed, TB_Tensor* out) {
  return create(out,
                [&](const Call& /*call*/) { return import_dlpack(*non_null(managed, "managed")); });
}
