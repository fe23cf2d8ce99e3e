#include "tensorbuf/buffer.h"

#include <cstdlib>
#include <cstring>
#include <memory>

#include "capi/internal/call.h"

TB_EXPORT TB_Buffer* TB_NewBuffer() {
  return static_cast<TB_Buffer*>(std::calloc(1, sizeof(TB_Buffer)));
}

TB_EXPORT TB_Buffer* TB_NewBufferFromString(const void* data, size_t length) {
  if ((!data && length > 0) || length > tb::kMaxBytes) return nullptr;
  // Two blocks, because the fields may be moved to another struct that outlives this one.
  void* copy = std::malloc(length == 0 ? 1 : length);
  auto* buffer = static_cast<TB_Buffer*>(copy ? std::malloc(sizeof(TB_Buffer)) : nullptr);
  if (!buffer) {
    std::free(copy);
    return nullptr;
  }
  if (length > 0) std::memcpy(copy, data, length);
  *buffer = {copy, length, [](void* bytes, size_t /*length*/) { std::free(bytes); }};
  return buffer;
}

TB_EXPORT void TB_DeleteBuffer(TB_Buffer* buffer) {
  // Freed also if the deallocator ends its thread.
  const std::unique_ptr<TB_Buffer, void (*)(void*)> owned(buffer, std::free);
  if (buffer && buffer->data_deallocator) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
}

TB_EXPORT TB_Buffer TB_GetBuffer(const TB_Buffer* buffer) { return buffer ? *buffer : TB_Buffer{}; }
