// TB_Buffer: a pointer, a length and a deallocator, laid out as TensorFlow's TF_Buffer.
#ifndef TENSORBUF_BUFFER_H_
#define TENSORBUF_BUFFER_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A plain struct with no checks and no reference count. Callers may set the fields. TensorFlow and
/// tensorbuf may read and fill each other's structs, but each deletes only those that it made.
typedef struct TB_Buffer {
  /// The bytes, and how many there are.
  const void* data;
  size_t length;
  /// NULL if the bytes are borrowed.
  void (*data_deallocator)(void* data, size_t length);
} TB_Buffer;

/// A new struct with every field zero.
/// - Ownership: gives the struct, for TB_DeleteBuffer.
/// - Errors: NULL if memory is short.
/// - Blocks: no. Copies: no.
TB_Buffer* TB_NewBuffer(void);

/// A new struct that owns a copy of `length` bytes, with no terminator added.
/// - Ownership: gives the struct, for TB_DeleteBuffer.
/// - Errors: NULL if memory is short, or if `data` is NULL and `length` is not 0.
/// - Blocks: no. Copies: yes.
TB_Buffer* TB_NewBufferFromString(const void* data, size_t length);

/// Calls the deallocator, if any, with the current data and length, then frees the struct, which
/// must come from TB_NewBuffer or TB_NewBufferFromString. NULL is ignored.
/// - Ownership: takes `buffer`.
/// - Errors: none; deleting twice is not checked.
/// - Blocks: no. Copies: no.
void TB_DeleteBuffer(TB_Buffer* buffer);

/// The three fields, by value. All are zero if `buffer` is NULL.
/// - Ownership: lends the bytes, which stay the buffer's.
/// - Errors: none.
/// - Blocks: no. Copies: no.
TB_Buffer TB_GetBuffer(const TB_Buffer* buffer);

#ifdef __cplusplus
}
#endif

#endif
