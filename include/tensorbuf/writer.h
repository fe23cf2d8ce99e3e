// TB_Writer: saving tensors as safetensors, npy or npz. The same calls give the same bytes.
//
// Declare every tensor and add any metadata; write each tensor, in any order; then commit. Only the
// tensor being written need exist, and the writer adds about a megabyte to it, or a dense copy if
// it is sparse. Releasing a writer before its commit discards everything.
//
// A call out of that order, or during another thread's call on the same writer, fails with
// TB_CODE_FAILED_PRECONDITION. So does every call after a write or commit has run out of memory
// or been refused by the system: the file is then incomplete, and the writer can only be released.
#ifndef TENSORBUF_WRITER_H_
#define TENSORBUF_WRITER_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorbuf/buffer.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TB_FORMAT_SAFETENSORS = 1, TB_FORMAT_NPY = 2, TB_FORMAT_NPZ = 3 };

enum {
  /// Deflates an npz's members, which can then no longer be mapped.
  TB_SAVE_COMPRESS = 0x1000000
};

/// Saves tensors as they are, under their own names, in the format that the path's suffix names.
/// It is a whole writer's work in one call, with the same guarantees and errors.
TB_Status TB_SaveFile(const char* path, const TB_Tensor* tensors, size_t count, uint32_t flags);

/// Starts a file at `path`, or in memory if `path` is NULL. `format` is a TB_FORMAT_*, or 0 for the
/// one that the path's suffix names. Nothing at `path` changes until the commit. Fails with
/// TB_CODE_NOT_FOUND if the folder is missing, or TB_CODE_PERMISSION_DENIED.
TB_Status TB_NewWriter(const char* path, int32_t format, uint32_t flags, TB_Writer* out);

/// Adds a key and a value, both UTF-8. Fails with TB_CODE_ALREADY_EXISTS, or TB_CODE_UNIMPLEMENTED
/// in a format other than safetensors, which would lose them.
TB_Status TB_WriterAddMetadata(TB_Writer writer, const char* key, const char* value);

/// Declares a tensor that the file will hold, under a UTF-8 name. An npy file holds exactly one,
/// and does not store its name. Fails with TB_CODE_ALREADY_EXISTS, or TB_CODE_UNIMPLEMENTED for a
/// type that the format lacks.
TB_Status TB_WriterDeclareTensor(TB_Writer writer, const char* name, int32_t dtype,
                                 const int64_t* dims, int32_t rank);

/// Writes the values declared under `name` from a tensor of that shape and any strides, converting
/// them to the declared type as TB_CopyTensor does with `flags`. A sparse tensor is saved dense, a
/// quantized one is dequantized, and strings are padded with NULs to the longest. It blocks, and
/// keeps no reference. Fails with TB_CODE_NOT_FOUND or TB_CODE_ALREADY_EXISTS; with
/// TB_CODE_FAILED_PRECONDITION for a dataless tensor, a quantized one as integers, or a string
/// that ends in NUL; and with TB_CODE_RESOURCE_EXHAUSTED on a full disk, or if padding would add
/// 64 MiB to a hundred times the strings' size.
TB_Status TB_WriterWriteTensor(TB_Writer writer, const char* name, TB_Tensor tensor,
                               uint32_t flags);

/// Finishes the file; the writer still needs its release. With a path, `buffer` is NULL, and the
/// call blocks until the file is on the disk and has replaced any old one in a single step. It
/// follows a symbolic link, keeps the old file's permissions, and leaves mappings of it valid.
/// Without a path, it fills `buffer`, whose `data` must be NULL.
TB_Status TB_WriterCommit(TB_Writer writer, TB_Buffer* buffer);

#ifdef __cplusplus
}
#endif

#endif
