// TB_File: the named tensors and the metadata of a safetensors, npy, npz, GGUF or .tflite file.
#ifndef TENSORBUF_FILE_H_
#define TENSORBUF_FILE_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"
#include "tensorbuf/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /// Reads the file into memory instead of mapping it. Its tensors are then writable, and safe
  /// from whatever happens to the file later.
  TB_OPEN_IN_MEMORY = 0x100,
  /// Maps the file so that its tensors are writable. Writes stay in this process, and every tensor
  /// from the same opening sees them. Not with TB_OPEN_IN_MEMORY.
  TB_OPEN_COPY_ON_WRITE = 0x200,
  /// A tensor that would have to be copied out of the file's bytes (a compressed, big-endian or
  /// string one) fails with TB_CODE_FAILED_PRECONDITION instead.
  TB_OPEN_NO_COPY = 0x400
};

/// Zero is each field's default. Going over a limit is TB_CODE_RESOURCE_EXHAUSTED.
typedef struct TB_OpenOptions {
  /// `sizeof(TB_OpenOptions)`. Fields past this size count as zero.
  size_t struct_size;
  /// TB_OPEN_* flags.
  uint32_t flags;
  /// The type of npy arrays that were saved without one, as NumPy saves ml_dtypes' bfloat16 and
  /// 8-bit floats. By default they cannot be read.
  int32_t untyped_dtype;
  /// The most bytes in one header or index. Default 100,000,000.
  int64_t max_header_bytes;
  /// How deep a header's values may nest. Default 128.
  int64_t max_nesting;
  /// The most tensors, and the most metadata entries. Default 10,000,000.
  int64_t max_tensor_count;
  /// The most bytes that one compressed tensor may inflate to. Default 64 GiB.
  int64_t max_inflated_bytes;
} TB_OpenOptions;

/// One entry of a file's metadata. The text is NUL-terminated, and valid until the file's handle is
/// released. It is UTF-8, though GGUF's is passed on unchecked.
typedef struct TB_Metadata {
  /// Set by the caller to `sizeof(TB_Metadata)`. Nothing past this size is written.
  size_t struct_size;
  const char* key;
  size_t key_length;
  const char* value;
  size_t value_length;
  /// 0 if the value is a string. 1 if it is anything else, and `value` is its JSON, in which a
  /// float may also be NaN, Infinity or -Infinity.
  int32_t is_json;
  /// Always 0.
  uint32_t reserved;
} TB_Metadata;

/// Maps a file read-only, tells its format from its content, and checks its header. `path` may also
/// be the index of a sharded model, or a model's folder. No descriptor stays open. If another
/// program truncates a mapped file, reading the lost part raises SIGBUS.
///
/// Fails with TB_CODE_NOT_FOUND, TB_CODE_PERMISSION_DENIED, TB_CODE_UNIMPLEMENTED for a kind of
/// file that is not read (a pickle is never run), or TB_CODE_DATA_LOSS if it is cut off, damaged,
/// no tensor file at all, or uses a tensor's name twice (which a .tflite file may). The message
/// gives the path and the cause.
TB_Status TB_OpenFile(const char* path, uint32_t flags, TB_File* out);

/// The same with options, which may be NULL.
TB_Status TB_OpenFileWithOptions(const char* path, const TB_OpenOptions* options, TB_File* out);

/// Opens a file whose bytes are in `storage`, with no copy. Its tensors keep the storage alive, and
/// are read-only if it is. `options` may be NULL; its only flag is TB_OPEN_NO_COPY.
TB_Status TB_OpenFileFromStorage(TB_Storage storage, const TB_OpenOptions* options, TB_File* out);

int64_t TB_FileTensorCount(TB_File file);

/// The name of the tensor at `index`, in the file's own order. Valid until `file` is released. An
/// npy file has no names: its array is "arr_0", and any that follow it are "arr_1" and so on. A
/// .tflite file lists one subgraph's tensors after another's, and its metadata tells which.
const char* TB_FileTensorName(TB_File file, int64_t index);

/// The index of the first tensor with this name, or -1 if there is none.
int64_t TB_FileTensorIndex(TB_File file, const char* name);

/// The tensor at `index`, which outlives the file's handle. Its `allocation_type` tells whether it
/// is mapped or was copied; a compressed, big-endian or string one is copied at each call. A
/// .tflite tensor that is not a constant is dataless. Fails with TB_CODE_OUT_OF_RANGE,
/// TB_CODE_DATA_LOSS, or TB_CODE_UNIMPLEMENTED for a tensor that the library cannot hold. The
/// file's other tensors are not affected.
TB_Status TB_FileTensorAt(TB_File file, int64_t index, TB_Tensor* out);

/// The same by name. Fails with TB_CODE_NOT_FOUND.
TB_Status TB_FindTensor(TB_File file, const char* name, TB_Tensor* out);

/// Describes what TB_FileTensorAt would give, without touching or inflating its bytes. `strides`
/// and `data` are NULL, and the other pointers are valid until `file` is released.
TB_Status TB_GetFileTensorSpec(TB_File file, int64_t index, TB_TensorSpec* spec);

int64_t TB_FileMetadataCount(TB_File file);

/// Fills `entry`, whose `struct_size` the caller has set. Fails with TB_CODE_OUT_OF_RANGE.
TB_Status TB_FileMetadataAt(TB_File file, int64_t index, TB_Metadata* entry);

/// The same by key. Fails with TB_CODE_NOT_FOUND.
TB_Status TB_FindMetadata(TB_File file, const char* key, TB_Metadata* entry);

#ifdef __cplusplus
}
#endif

#endif
