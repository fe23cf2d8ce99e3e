#include "tensorbuf/status.h"

#include "capi/internal/call.h"

TB_EXPORT int32_t TB_GetCode(TB_Status status) { return tb::status_code(status); }

TB_EXPORT const char* TB_Message(TB_Status status, char* out, size_t capacity) {
  tb::copy_status_message(status, out, capacity);
  return out;
}

TB_EXPORT TB_Status TB_NewStatus(int32_t code, const char* message) {
  return message ? tb::new_status(code, {message}) : tb::new_status(code, {});
}
