// A libtensorbuf.so.1 from before anything that the Java package needs.
#include "tensorbuf/version.h"

int32_t TB_Version(void) { return 1; }
