#include "tensorbuf/arrow.h"

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/interop/arrow.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_ToArrow(TB_Tensor tensor, uint32_t flags, ArrowSchema* schema,
                               ArrowArray* array) {
  // Zeroed structs count as released, so a consumer's clean-up is safe after a failure.
  if (schema) *schema = {};
  if (array) *array = {};
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    const Flags given(flags, TB_ARROW_ALLOW_COPY | TB_ARROW_UTF8);
    non_null(schema, "schema");
    non_null(array, "array");
    const HostWork reading(*source);
    export_arrow(*source, {given.has(TB_ARROW_ALLOW_COPY), given.has(TB_ARROW_UTF8)}, *schema,
                 *array);
  });
}

TB_EXPORT TB_Status TB_FromArrow(const ArrowSchema* schema, ArrowArray* array, uint32_t flags,
                                 TB_Tensor* out) {
  return create(out, [&](const Call& /*call*/) {
    const Flags given(flags, TB_ARROW_ALLOW_COPY);
    return import_arrow(*non_null(schema, "schema"), *non_null(array, "array"),
                        given.has(TB_ARROW_ALLOW_COPY));
  });
}
