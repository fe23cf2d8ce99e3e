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

/// The most axes that a tensor may have.
enum { TB_MAX_RANK = 64 };

/// Makes a tensor (TB_NewTensorFromSpec) or describes one (TB_GetTensorSpec). Zero is each field's
/// default. When making, what the pointers lead to is copied; when describing, it is valid until
/// the handle is released. A described `quantization` or `sparsity` is the library's, and may be
/// longer than your struct: after copying one, set the copy's `struct_size`.
typedef struct TB_TensorSpec {
  /// Set by the caller to `sizeof(TB_TensorSpec)`. Nothing past this size is read or written.
  size_t struct_size;
  /// An element type, such as TB_FLOAT32.
  int32_t dtype;
  /// At most TB_MAX_RANK.
  int32_t rank;
  /// The size of each axis. May be NULL for rank 0.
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
  // allocate for a spec whose `device_type` is not the CPU, or that has `data` but no
  // `allocation_type`, as if it were set by hand.

  /// 1 if the elements are row-major with no gaps.
  int32_t is_contiguous;
  /// The address of element [0, 0, ...], whatever the strides; NULL if the tensor is sparse, of
  /// strings, dataless, on a device, stale or pending. Do not write there if `flags` has
  /// TB_MEMORY_READ_ONLY.
  void* data;
  /// As TB_TensorElementCount and TB_TensorByteSize.
  int64_t element_count;
  int64_t byte_size;
  /// As in DLPack's DLDevice: TB_DEVICE_CPU and 0 for host memory.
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
  /// Short for a per-tensor `quantization`, as TfLiteTensor's `params`; a scale of 0 is none. The
  /// scale is rounded to a float. If both forms are given, they must agree.
  double scale;
  int64_t zero_point;
  /// NULL for a dense tensor. Otherwise the stored values start at `byte_offset`.
  const TB_Sparsity* sparsity;
  /// For TB_STRING, the room for the strings' bytes. Such a tensor is always allocated, row-major,
  /// and its strings start empty. A dataless one has no room.
  size_t string_capacity;
} TB_TensorSpec;

/// Allocates a row-major tensor, 64-byte aligned and not zeroed. `dims` may be NULL for rank 0. For
/// TB_STRING, see TB_NewStringTensor.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_FAILED_PRECONDITION if the last dim is not whole TB_GGML_* blocks.
/// - Blocks: no. Copies: no.
TB_Status TB_AllocateTensor(int32_t dtype, const int64_t* dims, int32_t rank, TB_Tensor* out);

/// Wraps the caller's memory, of any alignment, as a row-major tensor. `length` must cover the
/// elements. With a NULL deallocator the memory is borrowed, and must outlive every reference.
/// - Ownership: gives `*out`. After success it takes `data`: `deallocator` gets `data`, `length`
///   and `arg` once. After failure, never.
/// - Errors: TB_CODE_FAILED_PRECONDITION if the last dim is not whole TB_GGML_* blocks.
/// - Blocks: no. Copies: no.
TB_Status TB_NewTensor(int32_t dtype, const int64_t* dims, int32_t rank, void* data, size_t length,
                       TB_Deallocator deallocator, void* arg, TB_Tensor* out);

/// Makes a tensor over `storage`, which it keeps alive, or over new memory if `storage` is 0. A
/// described spec has its tensor's strides, gaps included, and may have TB_MEMORY_READ_ONLY. To
/// allocate a writable row-major tensor from one, or to change its dims, set `strides` to NULL and
/// clear that flag.
/// - Ownership: gives `*out`.
/// - Errors: what the allocator's callback returned; TB_CODE_OUT_OF_RANGE if an element would lie
///   outside the storage; TB_CODE_FAILED_PRECONDITION for a layout that a packed type cannot have;
///   TB_CODE_UNIMPLEMENTED for allocating on a device.
/// - Blocks: no. Copies: no.
TB_Status TB_NewTensorFromSpec(const TB_TensorSpec* spec, TB_Storage storage, TB_Tensor* out);

/// Fills `spec`, whose `struct_size` the caller has set.
/// - Ownership: lends what the spec points to until this handle is released.
/// - Errors: TB_CODE_INVALID_ARGUMENT for a bad argument; TB_CODE_RESOURCE_EXHAUSTED at a limit.
/// - Blocks: no. Copies: no.
TB_Status TB_GetTensorSpec(TB_Tensor tensor, TB_TensorSpec* spec);

/// The storage that the tensor's `byte_offset` counts from. A mapped tensor's is, or has as its
/// root, the mapping.
/// - Ownership: gives `*out`.
/// - Errors: TB_CODE_FAILED_PRECONDITION for a dataless tensor.
/// - Blocks: no. Copies: no.
TB_Status TB_TensorStorage(TB_Tensor tensor, TB_Storage* out);

/// The element type, one of those in tensorbuf/dtype.h.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_TensorType(TB_Tensor tensor);

/// The rank; 0 for a scalar.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int32_t TB_NumDims(TB_Tensor tensor);

/// The size of an axis in [0, rank).
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle or axis.
/// - Blocks: no. Copies: no.
int64_t TB_Dim(TB_Tensor tensor, int32_t axis);

/// The product of the dims; 1 for rank 0.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int64_t TB_TensorElementCount(TB_Tensor tensor);

/// The bytes that the elements take when dense and row-major, whatever the strides and the
/// storage's size. For strings, the size of the offsets and the room.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad handle.
/// - Blocks: no. Copies: no.
int64_t TB_TensorByteSize(TB_Tensor tensor);

/// The name, or "" if there is none.
/// - Ownership: lends the text until this handle is released.
/// - Errors: NULL for a bad handle.
/// - Blocks: no. Copies: no.
const char* TB_TensorName(TB_Tensor tensor);

/// Writes the name as TB_Describe writes its text. A tensor with none gets one such as "tensor#7",
/// which it keeps, and which no other tensor or view in the process is given.
/// - Ownership: nothing moves.
/// - Errors: -1 for a bad argument, or if memory is short.
/// - Blocks: no. Copies: no.
int64_t TB_TensorUniqueName(TB_Tensor tensor, char* out, size_t capacity);

/// Exactly TB_TensorByteSize row-major bytes; never NULL just because the tensor is empty. Wrapped
/// and mapped data need not be aligned for its type.
/// - Ownership: lends the bytes until this handle is released.
/// - Errors: NULL for a bad handle, or if the tensor is strided, sparse, of strings, dataless, on a
///   device, stale or pending. TB_TensorWaitForReadReady tells which.
/// - Blocks: no. Copies: no.
const void* TB_TensorData(TB_Tensor tensor);

/// TB_TensorData's pointer, for writing.
/// - Ownership: lends the bytes until this handle is released.
/// - Errors: NULL where TB_TensorData is, and if the handle is read-only or a read is pending.
/// - Blocks: no. Copies: no.
void* TB_TensorMutableData(TB_Tensor tensor);

/// Waits for pending writes, brings the host up to date, and gives TB_TensorData's pointer. Pass
/// NULL for `data` to wait only, which suits any layout. A delegate's copy that has begun goes on
/// after a timeout.
/// - Ownership: lends `*data` until this handle is released.
/// - Errors: the error of a fence or a delegate that it waited for; TB_CODE_DEADLINE_EXCEEDED;
///   TB_CODE_FAILED_PRECONDITION, with the reason, for a dataless tensor or device memory, or if
///   `data` is given and there is no such pointer.
/// - Blocks: for the bytes, for up to `timeout_ns`. Copies: no.
TB_Status TB_TensorWaitForReadReady(TB_Tensor tensor, int64_t timeout_ns, const void** data);

/// TB_TensorWaitForReadReady for TB_TensorMutableData's pointer. It waits for pending reads too,
/// and announces a write: the version grows, and the host's bytes count as the newest.
/// - Ownership: lends `*data` until this handle is released.
/// - Errors: any that TB_TensorWaitForReadReady gives; TB_CODE_FAILED_PRECONDITION if the handle is
///   read-only.
/// - Blocks: for the bytes, for up to `timeout_ns`. Copies: no.
TB_Status TB_TensorWaitForWriteReady(TB_Tensor tensor, int64_t timeout_ns, void** data);

/// Sets every element to zero, or to its zero point if quantized.
/// - Ownership: nothing moves.
/// - Errors: a copy's (see tensorbuf/copy.h); TB_CODE_FAILED_PRECONDITION unless the tensor is a
///   writable TB_TENSOR_VARIABLE.
/// - Blocks: for the bytes. Copies: no.
TB_Status TB_ResetVariable(TB_Tensor tensor);

#ifdef __cplusplus
}
#endif

#endif
