// TB_Tensor: a description that never changes (type, dims, strides, name and more) over a storage.
#ifndef TENSORBUF_TENSOR_H_
#define TENSORBUF_TENSOR_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/dtype.h"
#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/quantization.h"
#include "tensorbuf/sparsity.h"
#include "tensorbuf/status.h"
#include "tensorbuf/storage.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TB_MAX_RANK = 64 };

/// Makes a tensor (TB_NewTensorFromSpec) or describes one (TB_GetTensorSpec). Zero is each field's
/// default. When making, what the pointers lead to is copied; when describing, it is valid until
/// the handle is released.
typedef struct TB_TensorSpec {
  /// Set by the caller to `sizeof(TB_TensorSpec)`. Nothing past this size is read or written.
  size_t struct_size;
  int32_t dtype;
  int32_t rank;
  const int64_t* dims;
  /// In elements; may be zero or negative. NULL makes a row-major tensor; describing always gives
  /// strides. One that addresses nothing (its dim is 1, or the tensor is empty) may be replaced.
  const int64_t* strides;
  /// NULL or "" for none; describing gives "".
  const char* name;
  /// Where element [0, 0, ...] is in the storage. Ignored when allocating.
  size_t byte_offset;
  /// When allocating: as for TB_AllocateStorage. Describing gives 0 for both.
  TB_Allocator allocator;
  size_t alignment;
  /// TB_TENSOR_* and TB_MEMORY_READ_ONLY; when allocating, also TB_MEMORY_ZEROED and
  /// TB_MEMORY_SHARED.
  uint32_t flags;

  // The next eight are filled by describing. Making takes nothing from them, but refuses to
  // allocate for a spec whose `device_type` is not the CPU, or whose `data` the caller has set by
  // hand.

  /// 1 if the elements are row-major with no gaps.
  int32_t is_contiguous;
  /// The address of element [0, 0, ...], whatever the strides; NULL if the tensor is sparse, of
  /// strings, dataless, on a device, stale or pending. Do not write there if `flags` has
  /// TB_MEMORY_READ_ONLY.
  void* data;
  int64_t element_count;
  int64_t byte_size;
  int32_t device_type;
  int32_t device_id;
  /// A TB_ALLOCATION_*.
  int32_t allocation_type;
  /// Always 0.
  uint32_t reserved;

  // The rest serves both making and describing.

  /// `dims` with TB_UNKNOWN_DIM for those that TB_Resize may change. NULL if all are fixed.
  const int64_t* signature;
  /// NULL for none. Only for an integer type.
  const TB_Quantization* quantization;
  /// Short for a per-tensor `quantization`, as TfLiteTensor's `params`; a scale of 0 is none. If
  /// both forms are given, they must agree.
  double scale;
  int64_t zero_point;
  /// NULL for a dense tensor. Otherwise the stored values start at `byte_offset`.
  const TB_Sparsity* sparsity;
  /// For TB_STRING, the room for the strings' bytes. Such a tensor is always allocated, row-major,
  /// and its strings start empty.
  size_t string_capacity;
} TB_TensorSpec;

/// Allocates a row-major tensor, 64-byte aligned and not zeroed. `dims` may be NULL for rank 0.
TB_Status TB_AllocateTensor(int32_t dtype, const int64_t* dims, int32_t rank, TB_Tensor* out);

/// Wraps the caller's memory, of any alignment, as a row-major tensor, with no copy. `length` must
/// cover the elements. The deallocator is treated as by TB_NewStorage: never called after failure.
TB_Status TB_NewTensor(int32_t dtype, const int64_t* dims, int32_t rank, void* data, size_t length,
                       TB_Deallocator deallocator, void* arg, TB_Tensor* out);

/// Makes a tensor over `storage`, which it keeps alive, or over new memory if `storage` is 0.
/// Fails with TB_CODE_OUT_OF_RANGE if an element would lie outside the storage, or with
/// TB_CODE_FAILED_PRECONDITION for a layout that a packed type cannot have.
TB_Status TB_NewTensorFromSpec(const TB_TensorSpec* spec, TB_Storage storage, TB_Tensor* out);

/// Fills `spec`, whose `struct_size` the caller has set.
TB_Status TB_GetTensorSpec(TB_Tensor tensor, TB_TensorSpec* spec);

/// A new handle to the storage that the tensor's `byte_offset` counts from. A mapped tensor's is,
/// or has as its root, the mapping. Fails with TB_CODE_FAILED_PRECONDITION if it is dataless.
TB_Status TB_TensorStorage(TB_Tensor tensor, TB_Storage* out);

int32_t TB_TensorType(TB_Tensor tensor);
int32_t TB_NumDims(TB_Tensor tensor);

/// The size of an axis in [0, rank).
int64_t TB_Dim(TB_Tensor tensor, int32_t axis);

/// The product of the dims; 1 for rank 0.
int64_t TB_TensorElementCount(TB_Tensor tensor);

/// The bytes that the elements take when dense and row-major, whatever the strides and the
/// storage's size. For strings, the size of the offsets and the room.
int64_t TB_TensorByteSize(TB_Tensor tensor);

/// The name, or "" if there is none. Valid until this handle is released.
const char* TB_TensorName(TB_Tensor tensor);

/// Writes the name as TB_Describe writes its text. A tensor with none gets one such as "tensor#7",
/// which it keeps, and which no other tensor or view in the process is given.
int64_t TB_TensorUniqueName(TB_Tensor tensor, char* out, size_t capacity);

/// Exactly TB_TensorByteSize row-major bytes, valid until this handle is released. NULL if the
/// tensor is strided, sparse, of strings, dataless, on a device, stale or pending; never NULL just
/// because it is empty. Wrapped and mapped data need not be aligned for its type.
const void* TB_TensorData(TB_Tensor tensor);

/// The same pointer, or NULL if the handle is read-only or a read is pending.
void* TB_TensorMutableData(TB_Tensor tensor);

/// Waits for pending writes and brings the host up to date. Then gives TB_TensorData's pointer, or
/// fails with TB_CODE_FAILED_PRECONDITION and the reason why there is none. Pass NULL for `data` to
/// wait only, which suits any layout. Fails with a fence's or a delegate's code, or with
/// TB_CODE_DEADLINE_EXCEEDED after `timeout_ns`: 0 does not wait, and a negative one is none. A
/// delegate's copy that has begun goes on after that.
TB_Status TB_TensorWaitForReadReady(TB_Tensor tensor, int64_t timeout_ns, const void** data);

/// The same for TB_TensorMutableData's pointer. It waits for pending reads too, and announces a
/// write: the version grows, and the host's bytes count as the newest.
TB_Status TB_TensorWaitForWriteReady(TB_Tensor tensor, int64_t timeout_ns, void** data);

/// Sets every element to zero, or to its zero point if quantized. It waits like TB_TensorWrite.
/// Fails with TB_CODE_FAILED_PRECONDITION unless the tensor is a writable TB_TENSOR_VARIABLE.
TB_Status TB_ResetVariable(TB_Tensor tensor);

#ifdef __cplusplus
}
#endif

#endif
