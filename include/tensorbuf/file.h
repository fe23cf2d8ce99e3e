// TB_File: the named tensors and the metadata of a safetensors file.
#ifndef TENSORBUF_FILE_H_
#define TENSORBUF_FILE_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /// Reads the file into memory instead of mapping it. Its tensors are then writable, and safe
  /// from whatever happens to the file later.
  TB_OPEN_IN_MEMORY = 1
};

/// One entry of a file's metadata. The text is UTF-8, NUL-terminated, and valid until the file's
/// handle is released.
typedef struct TB_Metadata {
  /// Set by the caller to `sizeof(TB_Metadata)`. Nothing past this size is written.
  size_t struct_size;
  const char* key;
  size_t key_length;
  const char* value;
  size_t value_length;
} TB_Metadata;

/// Maps a file read-only and checks its whole header. No descriptor stays open. If another program
/// truncates a mapped file, reading the lost part raises SIGBUS. Fails with TB_CODE_NOT_FOUND,
/// TB_CODE_PERMISSION_DENIED, or TB_CODE_DATA_LOSS if the file is cut off, damaged, or uses a name
/// or a metadata key twice; the message gives the path and the cause.
TB_Status TB_OpenFile(const char* path, uint32_t flags, TB_File* out);

/// Opens a file whose bytes are in `storage`, with no copy. Its tensors keep the storage alive, and
/// are read-only if it is. `flags` is 0.
TB_Status TB_OpenFileFromStorage(TB_Storage storage, uint32_t flags, TB_File* out);

int64_t TB_FileTensorCount(TB_File file);

/// The name of the tensor at `index`, in the file's own order. Valid until `file` is released.
const char* TB_FileTensorName(TB_File file, int64_t index);

/// The tensor at `index`, with no copy. It outlives the file's handle. Fails with
/// TB_CODE_OUT_OF_RANGE, or TB_CODE_UNIMPLEMENTED for a tensor that the library cannot hold.
TB_Status TB_FileTensorAt(TB_File file, int64_t index, TB_Tensor* out);

/// The same by name. Fails with TB_CODE_NOT_FOUND.
TB_Status TB_FindTensor(TB_File file, const char* name, TB_Tensor* out);

int64_t TB_FileMetadataCount(TB_File file);

/// Fills `entry`, whose `struct_size` the caller has set. Fails with TB_CODE_OUT_OF_RANGE.
TB_Status TB_FileMetadataAt(TB_File file, int64_t index, TB_Metadata* entry);

/// The same by key. Fails with TB_CODE_NOT_FOUND.
TB_Status TB_FindMetadata(TB_File file, const char* key, TB_Metadata* entry);

#ifdef __cplusplus
}
#endif

#endif
