// A tensor's values as an array of one type, checked as a typed language needs them.
#ifndef TENSORBUF_VALUES_H_
#define TENSORBUF_VALUES_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Copies all of a tensor's values to `to` in row-major order, converted to `dtype` as by
/// TB_CopyTensor. They are dequantized whatever the type, and each bool is 0 or 1. `length` is in
/// bytes, and must be exactly what they take.
/// - Ownership: nothing moves.
/// - Errors: any that TB_CopyTensor gives.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_TensorReadValues(TB_Tensor tensor, int32_t dtype, void* to, size_t length);

/// Waits as TB_TensorWaitForReadReady does for an `access` of TB_ACCESS_READ, and otherwise as
/// TB_TensorWaitForWriteReady. Then it gives their pointer, but only if that leads to a true array
/// of `dtype`: of that type, not quantized, aligned for it, and with no bool but 0 and 1.
/// - Ownership: lends `*data` until this handle is released.
/// - Errors: any that those two give; TB_CODE_FAILED_PRECONDITION, with the reason, if there is no
///   such array.
/// - Blocks: for the bytes. Copies: no.
TB_Status TB_TensorBorrowValues(TB_Tensor tensor, int32_t dtype, int32_t access, void** data);

#ifdef __cplusplus
}
#endif

#endif
