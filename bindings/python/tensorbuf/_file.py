"""File: named tensors and metadata."""

from __future__ import annotations

import contextlib
import operator
import os
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast, final

from . import _making, _native
from ._dtype import BY_CODE, DType, DTypeLike, type_code
from ._metadata import MetadataValue, read_value
from ._range_reader import BinaryFile, RangeReader
from ._resource import Resource, unsigned
from ._storage import Path, Storage
from ._tensor import Tensor

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike
    from typing_extensions import TypedDict, Unpack

    from ._making import Description

    _Tensors = Mapping[str, Tensor]

    class _Limits(TypedDict, total=False):
        max_header_bytes: int
        max_nesting: int
        max_tensor_count: int
        max_inflated_bytes: int

else:
    # The metaclasses of Mapping and of nanobind do not mix, so File registers instead.
    class _Tensors:
        __slots__ = ()
        get = Mapping.get


_ALLOCATION_MAPPED = 1
# In TB_OpenOptions' order. 0 is the library's default.
_LIMITS = {"max_header_bytes": 0, "max_nesting": 0, "max_tensor_count": 0, "max_inflated_bytes": 0}


@final
@dataclass(frozen=True)
class TensorInfo:
    """What a file says of a tensor. One that is not `mapped` is in the process's own memory.

    `description` has its signature, variable state, quantization and sparsity, if it has any, as
    keywords for `zeros`.
    """

    name: str
    dtype: DType
    shape: tuple[int, ...]
    nbytes: int
    mapped: bool
    has_data: bool
    description: Description


@final
class File(Resource, _Tensors, kind=3):
    """A read-only mapping of names to tensors, in the file's order. Make one with `open`.

    Each lookup gives a new tensor, which outlives the file. It is a copy if `info` says that it is
    not `mapped`. The key of a tensor whose name an earlier one has is `name#index`.
    """

    @staticmethod
    def from_bytes(
        data: BytesLike,
        *,
        allow_copy: bool = True,
        alignment: int | None = None,
        untyped_dtype: DTypeLike | None = None,
        **limits: Unpack[_Limits],
    ) -> File:
        """Opens a file's contents, in a storage or any bytes-like object, with no copy."""
        options = _options(0, allow_copy, alignment, untyped_dtype, limits)
        storage = data if isinstance(data, Storage) else Storage.wrap(data)
        return _native.open_storage(storage, options)

    @property
    def format(self) -> str:
        """What it was read as, such as "safetensors"."""
        return _native.file_format(self)

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of the file's metadata: strings, and from some formats any JSON value."""
        return {key: typed.value for key, typed in self.typed_metadata.items()}

    @property
    def typed_metadata(self) -> dict[str, MetadataValue]:
        """The same with each value's type, so that it can be saved as GGUF unchanged."""
        return {key: read_value(*entry) for key, entry in _native.file_metadata(self).items()}

    @property
    def ties(self) -> dict[str, str]:
        """The second names that the metadata gives tensors, each with the tensor's key."""
        found = (
            (key, _native.file_tie_target(self, key.encode()))
            for key in _native.file_metadata(self)
        )
        return {key: _native.file_tensor_key(self, index) for key, index in found if index >= 0}

    @property
    def notes(self) -> list[str]:
        """A line about each thing that is neither a tensor nor metadata, such as padding."""
        return _native.file_notes(self)

    def info(self, name: str) -> TensorInfo:
        """Describes a tensor without touching or inflating its bytes."""
        index = self._index(name)
        dtype, dims, nbytes, origin, attributes = _native.file_tensor_facts(self, index)
        return TensorInfo(
            _native.file_tensor_name(self, index),
            BY_CODE[dtype],
            tuple(dims),
            nbytes,
            origin == _ALLOCATION_MAPPED,
            origin != _making.ALLOCATION_NONE,
            _making.description_from(*attributes),
        )

    def at(self, index: int) -> Tensor:
        """The tensor at a position in the file's order."""
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} tensors")
        return _native.file_tensor_at(self, index % len(self))

    def __len__(self) -> int:
        return _native.file_tensor_count(self)

    def __iter__(self) -> Iterator[str]:
        return iter([_native.file_tensor_key(self, index) for index in range(len(self))])

    def __getitem__(self, name: str) -> Tensor:
        return _native.file_tensor_at(self, self._index(name))

    def __contains__(self, name: object) -> bool:
        try:
            self._index(name)
        except KeyError:
            return False
        return True

    def keys(self) -> KeysView[str]:
        return KeysView(self)

    def values(self) -> ValuesView[Tensor]:
        return ValuesView(self)

    def items(self) -> ItemsView[str, Tensor]:
        return ItemsView(self)

    def _index(self, name: object) -> int:
        if not isinstance(name, str):
            raise KeyError(name)
        index = _native.file_tensor_index(self, name.encode(errors="surrogatepass"))
        if index < 0:
            raise KeyError(name)
        return index


Mapping.register(File)


def open(
    path: Path | BinaryFile,
    *,
    in_memory: bool = False,
    copy_on_write: bool = False,
    allow_copy: bool = True,
    verify: bool = False,
    alignment: int | None = None,
    untyped_dtype: DTypeLike | None = None,
    **limits: Unpack[_Limits],
) -> File:
    """Opens a file of tensors, a model's folder or index, or a seekable binary file object.

    safetensors, GGUF and .tflite are mapped. npy, npz, PyTorch's files, ONNX and any file object
    are read, one tensor at each lookup. The tensors are read-only, unless the file is read
    `in_memory` or mapped `copy_on_write`. Without `allow_copy`, any format is mapped, and a tensor
    that must be copied raises. `verify` checks the checksums of mapped tensors too. A tensor whose
    address is no multiple of `alignment` is copied. `untyped_dtype` is the type of arrays that
    NumPy saved without one. The limits are `max_header_bytes`, `max_nesting`, `max_tensor_count`
    and `max_inflated_bytes`.
    """
    if in_memory and copy_on_write:
        raise ValueError("in_memory and copy_on_write exclude each other")
    flags = _native.OPEN_IN_MEMORY if in_memory else 0
    flags |= _native.OPEN_COPY_ON_WRITE if copy_on_write else 0
    flags |= _native.OPEN_VERIFY if verify else 0
    options = _options(flags, allow_copy, alignment, untyped_dtype, limits)
    if isinstance(path, (str, bytes, os.PathLike)) or not hasattr(path, "seek"):
        return _native.open_file(os.fsencode(cast("Path", path)), options)
    if copy_on_write or not allow_copy:
        raise ValueError(
            "a file object cannot be mapped, as copy_on_write and allow_copy=False ask"
        )
    reader = RangeReader(path)
    return _native.open_reader(
        reader, reader.size, reader.name, (flags & ~_native.OPEN_VERIFY, *options[1:])
    )


@contextlib.contextmanager
def opened(source: File | Path | BinaryFile) -> Iterator[File]:
    """Closes only what it opens."""
    if isinstance(source, File):
        yield source
    else:
        with open(source) as file:
            yield file


def _options(
    flags: int,
    allow_copy: bool,
    alignment: int | None,
    untyped_dtype: DTypeLike | None,
    limits: Mapping[str, Any],
) -> tuple[int, ...]:
    for name, limit in limits.items():
        if name not in _LIMITS:
            raise TypeError(f"there is no option {name!r}; the limits are {', '.join(_LIMITS)}")
        if unsigned(limit, name) == 0:  # The library would take it for the default.
            raise ValueError(f"{name} must be at least 1")
    return (
        flags if allow_copy else flags | _native.OPEN_NO_COPY,
        0 if untyped_dtype is None else type_code(untyped_dtype),
        *{**_LIMITS, **limits}.values(),
        0 if alignment is None else unsigned(alignment, "alignment"),
    )
