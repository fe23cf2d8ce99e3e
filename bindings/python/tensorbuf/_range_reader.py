"""Reading ranges of a binary file object for the library, from any thread."""

from __future__ import annotations

import io
import os
import threading
from typing import Protocol


class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes | None: ...
    def seek(self, offset: int, whence: int = ..., /) -> object: ...
    def tell(self) -> int: ...


class RangeReader:
    def __init__(self, file: BinaryFile) -> None:
        if isinstance(file, io.TextIOBase):
            raise TypeError("the file is open for text; open it with mode 'rb'")
        self._file = file
        self._lock = threading.RLock()  # A file has one position.
        file.seek(0, os.SEEK_END)
        self.size = file.tell()
        name = getattr(file, "name", None) or getattr(file, "path", None)
        self.name = os.fsencode(name if isinstance(name, (str, bytes)) else type(file).__name__)

    def __call__(self, offset: int, length: int) -> bytes:
        pieces = []
        with self._lock:
            self._file.seek(offset)
            while length > 0:
                piece = self._file.read(length)
                if not piece:
                    raise OSError(f"the file ended {length} bytes early")
                pieces.append(piece)
                length -= len(piece)
        return b"".join(pieces)
