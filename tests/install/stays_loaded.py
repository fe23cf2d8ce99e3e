"""Closes MODULE, which holds the static library, and fails if that unloads it."""

import _ctypes
import ctypes
import sys
from pathlib import Path

module = Path(sys.argv[1]).resolve()
_ctypes.dlclose(ctypes.CDLL(str(module))._handle)
if str(module) not in Path("/proc/self/maps").read_text():
    sys.exit(f"{module} was unloaded, though what it has handed out points into it")
