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
  const void* data;
  size_t length;
  /// NULL if the bytes are borrowed.
  void (*data_deallocator)(void* data, size_t length);
} TB_Buffer;

/// A new struct with every field zero, or NULL if memory is short. Free it with TB_DeleteBuffer.
TB_Buffer* TB_NewBuffer(void);

/// A new struct that owns a copy of `length` bytes, with no terminator added. NULL if memory is
/// short, or if `data` is NULL and `length` is not 0. Free it with TB_DeleteBuffer.
TB_Buffer* TB_NewBufferFromString(const void* data, size_t length);

/// Calls the deallocator, if any, with the current data and length, then frees the struct, which
/// must come from one of the two functions above. NULL is ignored. Deleting twice is not checked.
void TB_DeleteBuffer(TB_Buffer* buffer);

/// A copy of the three fields; ownership does not move. All zero if `buffer` is NULL.
TB_Buffer TB_GetBuffer(const TB_Buffer* buffer);

#ifdef __cplusplus
}
#endif

#endif
