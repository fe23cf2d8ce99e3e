#include "core/formats/tflite_strings.h"

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/memory/buffer_export.h"
#include "core/tensor/string_tensor.h"
#include "tensorbuf/string_tensor.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_ToTFLiteStrings(TB_Tensor tensor, TB_Buffer* buffer) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    expect_empty(buffer, "buffer");
    const HostWork reading(*source);
    *buffer = export_buffer(*encode_tflite_strings(*source));
  });
}

TB_EXPORT TB_Status TB_FromTFLiteStrings(const int64_t* dims, int32_t rank, const void* data,
                                         size_t length, TB_Tensor* out) {
  return create(out, [&](const Call& /*call*/) {
    const Layout layout = row_major(TB_STRING, dims, rank);
    const auto bytes = array_argument(static_cast<const char*>(data), length, "data");
    return make_strings({layout},
                        split_tflite_strings({bytes.data(), bytes.size()}, measure(layout).count));
  });
}
