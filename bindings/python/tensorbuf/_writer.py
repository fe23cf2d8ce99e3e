"""Saving tensors as safetensors, npy or npz."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Literal, TypeAlias, final

from . import _native
from ._buffer import Buffer
from ._convert import values_of
from ._dtype import DType, DTypeLike, is_float_type, kind_of, type_code
from ._file import File
from ._making import Shape
from ._resource import Resource
from ._storage import Path, Storage
from ._tensor import Tensor

Format: TypeAlias = Literal["safetensors", "npy", "npz"]


@final
class Writer(Resource, kind=6):
    """Saves tensors one at a time: declare them all, write each in any order, then commit.

    A `with` block commits at its end, unless it raised. Closing before the commit discards all.
    """

    _in_memory = False
    _contents: Storage | None = None

    def __init__(
        self, path: Path | None = None, *, format: Format | None = None, compress: bool = False
    ) -> None:
        """Starts a file at `path`, or in memory. By default the path's suffix is the format."""
        if (format is not None or path is None) and format not in _native.FORMATS:
            raise ValueError(f"format must be one of {', '.join(_native.FORMATS)}, not {format!r}")
        target = None if path is None else os.fsencode(path)
        code = 0 if format is None else _native.FORMATS[format]
        _native.Handle.__init__(self, _native.new_writer(target, code, bool(compress)))
        self._in_memory = path is None

    def add_metadata(self, key: str, value: str) -> None:
        """Adds an entry, before the first write. Only safetensors holds any."""
        _check_text(key, "a metadata key")
        _check_text(value, f"the metadata value for {key!r}")
        _native.add_metadata(self, key, value)

    def declare(self, name: str, shape: Shape, dtype: DTypeLike) -> None:
        """Adds a tensor to the file's header, before the first write."""
        _check_text(name, "a tensor's name")
        _native.declare_tensor(self, name, shape, type_code(dtype))

    def write(self, name: str, tensor: object, *, saturate: bool = False) -> None:
        """Writes anything that `array` takes, of the declared shape, as the declared type."""
        _check_text(name, "a tensor's name")
        with _values(name, tensor) as values:
            _native.write_tensor(self, name, values, _native.COPY_SATURATE if saturate else 0)

    def commit(self) -> None:
        """Finishes the file, replaces any old one in a single step, and closes the writer."""
        if self._in_memory:
            with Buffer() as buffer:
                _native.commit(self, buffer.address)
                self._contents = buffer.take(readonly=False)
        else:
            _native.commit(self, 0)
        self.close()

    @property
    def contents(self) -> Storage:
        """The bytes of a file in memory, after the commit."""
        if self._contents is None:
            raise ValueError("only a writer with no path has contents, once it is committed")
        return self._contents

    def __exit__(self, *exception: object) -> None:
        try:
            if exception[0] is None and not self.closed:
                self.commit()
        finally:
            self.close()


def save(
    path: Path,
    tensors: object,
    metadata: Mapping[str, str] | None = None,
    *,
    dtype: DTypeLike | None = None,
    compress: bool = False,
) -> None:
    """Saves a mapping of names to tensors in the format of the suffix, or one tensor as `.npy`.

    A tensor is anything that `array` takes. `dtype` converts the floating-point and quantized ones.
    `compress` deflates an npz. If the save fails, what was at `path` stays as it was.
    """
    target = None if dtype is None else DType(dtype)
    if target is not None and not is_float_type(target):
        raise ValueError(f"dtype must be a floating-point type, not {target}")
    if not isinstance(tensors, Mapping):
        if not is_npy(path):
            found = type(tensors).__name__
            raise TypeError(f"tensors must map names to tensors, except for .npy, not be a {found}")
        tensors = {"arr_0": tensors}
    with Writer(os.fspath(path), compress=compress) as writer:
        for key, value in (metadata or {}).items():
            writer.add_metadata(key, value)
        for name in tensors:
            declare(writer, tensors, name, target)
        for name in tensors:
            writer.write(name, tensors[name])


def declare(writer: Writer, tensors: Mapping[str, object], name: str, target: DType | None) -> None:
    """Declares one of the tensors, without loading it if they are a File's."""
    tensor = tensors.info(name) if isinstance(tensors, File) else _values(name, tensors[name])
    is_quantized = (
        tensor.is_quantized if isinstance(tensor, Tensor) else "quantization" in tensor.description
    )
    if not tensor.has_data:
        raise ValueError(f"tensor {name!r} is dataless, so it has no values to save")
    if is_quantized and target is None:
        raise ValueError(
            f"tensor {name!r} is quantized, and the file cannot hold its scales: name a "
            "floating-point dtype to save its values"
        )
    is_float = is_quantized or kind_of(tensor.dtype) == "float"
    writer.declare(name, tensor.shape, target if target and is_float else tensor.dtype)


def is_npy(path: Path) -> bool:
    return os.fsdecode(path).lower().endswith(".npy")


def _values(name: str, source: object) -> Tensor:
    try:
        return values_of(source, None)
    except TypeError as error:
        raise TypeError(f"tensor {name!r}: {error}") from None


def _check_text(text: object, what: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} has a NUL character in it")
    text.encode()  # Raises for a lone surrogate.
