// Statuses: numbers that carry their message.
#ifndef TENSORBUF_STATUS_H_
#define TENSORBUF_STATUS_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// 0 for success. Anything else is an error: read it with TB_GetCode and TB_Message, on any thread.
/// There is nothing to free. An error never equals its code, so do not compare the two.
///
/// A call that fails takes nothing and changes nothing. Unless its comment says otherwise, it sets
/// the handle or pointer that it would have given to 0, and leaves a struct that it would have
/// filled as it was.
typedef int32_t TB_Status;

/// The numbers are those of TensorFlow's TF_Code.
enum {
  TB_CODE_OK = 0,
  TB_CODE_CANCELLED = 1,
  TB_CODE_UNKNOWN = 2,
  TB_CODE_INVALID_ARGUMENT = 3,
  TB_CODE_DEADLINE_EXCEEDED = 4,
  TB_CODE_NOT_FOUND = 5,
  TB_CODE_ALREADY_EXISTS = 6,
  TB_CODE_PERMISSION_DENIED = 7,
  TB_CODE_RESOURCE_EXHAUSTED = 8,
  TB_CODE_FAILED_PRECONDITION = 9,
  TB_CODE_ABORTED = 10,
  TB_CODE_OUT_OF_RANGE = 11,
  TB_CODE_UNIMPLEMENTED = 12,
  TB_CODE_INTERNAL = 13,
  TB_CODE_UNAVAILABLE = 14,
  TB_CODE_DATA_LOSS = 15,
  TB_CODE_UNAUTHENTICATED = 16
};

enum {
  /// The status of a call whose own `timeout_ns` ran out. Its code is TB_CODE_DEADLINE_EXCEEDED. If
  /// the awaited work failed with that code, the status is another one, with the work's message.
  TB_STATUS_TIMED_OUT = 0x7FFFFF04
};

/// Every message fits in this many bytes, its NUL included.
enum { TB_MESSAGE_CAPACITY = 1024 };

/// The TB_CODE_* of a status or of a bare code; TB_CODE_UNKNOWN if the number holds none.
/// - Ownership: nothing moves.
/// - Errors: none.
/// - Blocks: no. Copies: no.
int32_t TB_GetCode(TB_Status status);

/// Copies the status's message to `out`, NUL-terminated and cut between characters to fit, and
/// returns `out`. The library keeps the last 4,096 messages, and 1,024 older ones that nobody had
/// read by then. Any other status gives its code's name. Writes nothing if `out` is NULL or
/// `capacity` is 0.
/// - Ownership: nothing moves.
/// - Errors: none.
/// - Blocks: no. Copies: no.
const char* TB_Message(TB_Status status, char* out, size_t capacity);

/// Makes a status for a callback to return, copying `message`, which may be NULL. TB_CODE_OK gives
/// 0, and a number that is no code becomes TB_CODE_UNKNOWN.
/// - Ownership: nothing moves.
/// - Errors: none.
/// - Blocks: no. Copies: no.
TB_Status TB_NewStatus(int32_t code, const char* message);

#ifdef __cplusplus
}
#endif

#endif
