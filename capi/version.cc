#include "tensorbuf/version.h"

#include "capi/internal/call.h"

TB_EXPORT int32_t TB_Version() { return TB_VERSION; }
