// A libtensorbuf.so.1 from before the package's first version.
#include <tensorbuf/version.h>

int32_t TB_Version(void) { return TB_VERSION - 1; }
