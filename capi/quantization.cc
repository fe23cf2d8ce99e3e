#include "tensorbuf/quantization.h"

#include "capi/internal/call.h"
#include "core/tensor/view.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_WithQuantization(TB_Tensor tensor, const TB_Quantization* quantization,
                                        TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    return with_quantization(
        *source, Quantization::make(read_struct(quantization, "quantization"), source->layout()));
  });
}
