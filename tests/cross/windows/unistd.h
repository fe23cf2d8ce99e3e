#include_next <unistd.h>
#include <windows.h>

#define close(descriptor) (CloseHandle(LongToHandle(descriptor)) ? 0 : -1)
