// TB_STRING tensors. Each element is a run of any bytes, NUL included.
//
// The library owns the memory, which is laid out as in Arrow: count + 1 offsets of 64 bits, from 0,
// and then the room for the strings' bytes. TB_RawView gives all of that as TB_UINT8, and
// TB_TensorByteSize is its size. Views work as for other types, but for TB_Bitcast; their raw view
// and size are their source's. A call that finds offsets spoiled through the raw bytes fails with
// TB_CODE_DATA_LOSS.
#ifndef TENSORBUF_STRING_TENSOR_H_
#define TENSORBUF_STRING_TENSOR_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/buffer.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Copies a string for each element, in row-major order. With NULL for `lengths`, each string ends
/// at its NUL. To set room aside and fill it later, use TB_NewTensorFromSpec.
TB_Status TB_NewStringTensor(const int64_t* dims, int32_t rank, const char* const* strings,
                             const size_t* lengths, TB_Tensor* out);

/// Replaces all the strings, given as for TB_NewStringTensor. It waits like TB_TensorWrite. Fails
/// with TB_CODE_OUT_OF_RANGE if they exceed the tensor's room, and with TB_CODE_FAILED_PRECONDITION
/// if it is read-only, or a view that leaves out or reorders strings.
TB_Status TB_TensorWriteStrings(TB_Tensor tensor, const char* const* strings,
                                const size_t* lengths);

/// The string at `index` in row-major order, with no copy and no NUL after it. The pointer is valid
/// until the handle is released. It waits like TB_TensorRead. Fails with TB_CODE_OUT_OF_RANGE.
TB_Status TB_TensorStringAt(TB_Tensor tensor, int64_t index, const char** data, size_t* length);

/// Fills `buffer`, whose `data` must be NULL, with a copy in the form of a string TfLiteTensor's
/// data. Fails with TB_CODE_OUT_OF_RANGE if that would take 2 GiB or more.
TB_Status TB_ToTFLiteStrings(TB_Tensor tensor, TB_Buffer* buffer);

/// Copies the strings out of that form. Fails with TB_CODE_DATA_LOSS if it is damaged.
TB_Status TB_FromTFLiteStrings(const int64_t* dims, int32_t rank, const void* data, size_t length,
                               TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
