// The version of these headers and of the loaded library.
#ifndef TENSORBUF_VERSION_H_
#define TENSORBUF_VERSION_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The version of these headers.
enum {
  TB_VERSION_MAJOR = 1,
  TB_VERSION_MINOR = 1,
  TB_VERSION_PATCH = 0,
  TB_VERSION = TB_VERSION_MAJOR * 1000000 + TB_VERSION_MINOR * 1000 + TB_VERSION_PATCH
};

/// The loaded library's TB_VERSION. It has everything in these headers if
/// `TB_Version() >= TB_VERSION`.
/// - Ownership: nothing moves.
/// - Errors: none.
/// - Blocks: no. Copies: no.
int32_t TB_Version(void);

#ifdef __cplusplus
}
#endif

#endif
