"""The shared library behind the package: where it is, and what is live in it."""

import os
from dataclasses import dataclass
from typing import final

from . import _native


def _split_version(version: int) -> tuple[int, int, int]:
    return version // 1_000_000, version // 1000 % 1000, version % 1000


__version__ = ".".join(map(str, _split_version(_native.VERSION)))


def get_include() -> str:
    """The folder to give a compiler for `#include <tensorbuf/tensorbuf.h>`."""
    return os.path.join(os.path.dirname(_native.__file__), "include")


def library_path() -> str:
    """The shared library in use: the package's own, or one that was loaded before it."""
    return os.fsdecode(_native.LIBRARY_PATH)


def library_version() -> tuple[int, int, int]:
    """The major, minor and patch version of the library in use."""
    return _split_version(_native.LIBRARY_VERSION)


@final
@dataclass(frozen=True)
class MemoryStats:
    """What is live in this process, whichever language made it. Views add no bytes."""

    live_handles: int
    live_storages: int
    allocated_bytes: int
    peak_allocated_bytes: int
    wrapped_bytes: int
    mapped_bytes: int


def memory_stats() -> MemoryStats:
    """The library's counts, which are exact when no other thread is using it."""
    return MemoryStats(*_native.memory_stats())


def live_handles() -> dict[int, str]:
    """Every live handle in this process, with a description, for finding leaks."""
    described = ((handle, _native.describe(handle)) for handle in _native.live_handles())
    return {handle: text for handle, text in described if text is not None}
