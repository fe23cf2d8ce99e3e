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

/// Makes a tensor from a string for each element, in row-major order. With NULL for `lengths`, each
/// string ends at its NUL. To set room aside and fill it later, use TB_NewTensorFromSpec.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: yes.
TB_Status TB_NewStringTensor(const int64_t* dims, int32_t rank, const char* const* strings,
                             const size_t* lengths, TB_Tensor* out);

/// Replaces all the strings, given as for TB_NewStringTensor.
/// - Ownership: nothing moves.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_OUT_OF_RANGE if they
///   exceed the tensor's room; TB_CODE_FAILED_PRECONDITION if it holds no strings, is read-only, or
///   is a view that leaves out or reorders some.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_TensorWriteStrings(TB_Tensor tensor, const char* const* strings,
                                const size_t* lengths);

/// The string at `index` in row-major order, with no NUL after it.
/// - Ownership: lends `*data` until this handle is released.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_OUT_OF_RANGE;
///   TB_CODE_FAILED_PRECONDITION if the tensor holds no strings.
/// - Blocks: for the bytes. Copies: no.
TB_Status TB_TensorStringAt(TB_Tensor tensor, int64_t index, const char** data, size_t* length);

/// Fills `buffer`, whose `data` must be NULL, with the strings in the form of a TfLiteTensor's
/// data.
/// - Ownership: gives `buffer` new bytes, with a deallocator.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_FAILED_PRECONDITION if
///   the tensor holds no strings; TB_CODE_OUT_OF_RANGE if they would take 2 GiB or more.
/// - Blocks: for the bytes. Copies: yes.
TB_Status TB_ToTFLiteStrings(TB_Tensor tensor, TB_Buffer* buffer);

/// Makes a string tensor from a TfLiteTensor's data.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_DATA_LOSS if it is damaged.
/// - Blocks: no. Copies: yes.
TB_Status TB_FromTFLiteStrings(const int64_t* dims, int32_t rank, const void* data, size_t length,
                               TB_Tensor* out);

#ifdef __cplusplus
}
#endif

#endif
