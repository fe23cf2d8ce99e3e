"""File: named tensors and metadata."""

from __future__ import annotations

import os
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import TYPE_CHECKING, final

from . import _native
from ._resource import Resource
from ._storage import Path, Storage
from ._tensor import Tensor

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike

    _Tensors = Mapping[str, Tensor]
else:
    # The metaclasses of Mapping and of nanobind do not mix, so File registers instead.
    class _Tensors:
        __slots__ = ()
        get = Mapping.get


@final
class File(Resource, _Tensors, kind=3):
    """A read-only mapping of names to tensors, in the file's order. Make one with `open`.

    Each lookup gives a new tensor with no copy, which outlives the file.
    """

    __slots__ = ()

    @staticmethod
    def from_bytes(data: BytesLike) -> File:
        """Opens a file's contents, in a storage or any bytes-like object, with no copy."""
        return _native.open_storage(data if isinstance(data, Storage) else Storage.wrap(data))

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of the file's metadata."""
        return _native.file_metadata(self)

    def __len__(self) -> int:
        return _native.file_tensor_count(self)

    def __iter__(self) -> Iterator[str]:
        return (_native.file_tensor_name(self, index) for index in range(len(self)))

    def __getitem__(self, name: str) -> Tensor:
        tensor = _native.find_tensor(self, name) if isinstance(name, str) else None
        if tensor is None:
            raise KeyError(name)
        return tensor

    def __contains__(self, name: object) -> bool:
        try:
            return isinstance(name, str) and _native.find_tensor(self, name) is not None
        except NotImplementedError:  # It is there, in a form that the library cannot hold.
            return True

    def keys(self) -> KeysView[str]:
        return KeysView(self)

    def values(self) -> ValuesView[Tensor]:
        return ValuesView(self)

    def items(self) -> ItemsView[str, Tensor]:
        return ItemsView(self)


Mapping.register(File)


def open(path: Path, *, in_memory: bool = False) -> File:
    """Maps a safetensors file. With `in_memory` it is read instead, into writable tensors."""
    return _native.open_file(os.fsencode(path), _native.OPEN_IN_MEMORY if in_memory else 0)
