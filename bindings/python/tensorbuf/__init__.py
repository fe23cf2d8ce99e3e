"""Hold, share and free buffers and tensors across languages, with no copy."""

from ._allocator import Allocator
from ._buffer import Buffer
from ._convert import array, asarray, from_arrow, from_dlpack
from ._dtype import DType, DTypeLike, dtypes
from ._file import File, TensorInfo, open
from ._library import (
    MemoryStats,
    __version__,
    get_include,
    library_path,
    library_version,
    live_handles,
    memory_stats,
)
from ._native import empty, zeros
from ._storage import Storage
from ._tensor import Tensor
from ._writer import Writer, save

__all__ = [
    "Allocator",
    "Buffer",
    "DType",
    "DTypeLike",
    "File",
    "MemoryStats",
    "Storage",
    "Tensor",
    "TensorInfo",
    "Writer",
    "__version__",
    "array",
    "asarray",
    "dtypes",
    "empty",
    "from_arrow",
    "from_dlpack",
    "get_include",
    "library_path",
    "library_version",
    "live_handles",
    "memory_stats",
    "open",
    "save",
    "zeros",
]
