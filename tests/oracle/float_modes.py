"""The floating-point modes that a caller of the library may be in."""

import contextlib
import ctypes
import platform

import numpy as np

LIBM = ctypes.CDLL("libm.so.6")

# The word of glibc's fenv_t that controls vector arithmetic, and its bits that flush subnormals.
WORD, FLUSH = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}[platform.machine()]


@contextlib.contextmanager
def flush_to_zero(enabled=True):
    saved, flushing = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    LIBM.fegetenv(saved)
    flushing[:] = saved
    flushing[WORD] |= FLUSH * enabled
    LIBM.fesetenv(flushing)
    try:
        assert (np.uint32(1).view(np.float32) == 0) == enabled
        yield
    finally:
        LIBM.fesetenv(saved)
