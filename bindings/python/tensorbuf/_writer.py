"""Saving tensors as safetensors, npy or npz."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias, final

from . import _native
from ._buffer import Buffer
from ._convert import values_of
from ._dtype import DTypeLike, type_code
from ._file import File
from ._making import Shape
from ._resource import Resource
from ._storage import Path, Storage
from ._tensor import Tensor

Format: TypeAlias = Literal["safetensors", "npy", "npz"]


class SaveOptions(NamedTuple):
    """The fields of TB_SaveOptions."""

    flags: int
    format: int
    dtype: int
    keep_dtype: list[str]
    metadata: list[str] | None = None


def save_options(
    dtype: DTypeLike | None, keep_dtype: str | Iterable[str], saturate: bool, compress: bool
) -> SaveOptions:
    patterns = [keep_dtype] if isinstance(keep_dtype, str) else list(keep_dtype)
    for pattern in patterns:
        _check_text(pattern, "a pattern in keep_dtype")
    flags = (_native.SAVE_COMPRESS if compress else 0) | (_native.COPY_SATURATE if saturate else 0)
    return SaveOptions(flags, 0, 0 if dtype is None else type_code(dtype), patterns)


@final
class Writer(Resource, kind=6):
    """Saves tensors one at a time: declare them all, write each in any order, then commit.

    A `with` block commits at its end, unless it raised. Closing before the commit discards all.
    """

    _in_memory = False
    _contents: Storage | None = None

    def __init__(
        self,
        path: Path | None = None,
        *,
        format: Format | None = None,
        dtype: DTypeLike | None = None,
        keep_dtype: str | Iterable[str] = (),
        saturate: bool = False,
        compress: bool = False,
    ) -> None:
        """Starts a file at `path`, or in memory. By default the path's suffix is the format.

        The other keywords are those of `save`.
        """
        if (format is not None or path is None) and format not in _native.FORMATS:
            raise ValueError(f"format must be one of {', '.join(_native.FORMATS)}, not {format!r}")
        target = None if path is None else os.fsencode(path)
        options = save_options(dtype, keep_dtype, saturate, compress)
        options = options._replace(format=0 if format is None else _native.FORMATS[format])
        _native.Handle.__init__(self, _native.new_writer(target, options))
        self._in_memory = path is None

    def add_metadata(self, key: str, value: str) -> None:
        """Adds an entry, before the first write. Only safetensors holds any."""
        _native.add_metadata(self, *_checked_entry(key, value))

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
    keep_dtype: str | Iterable[str] = (),
    saturate: bool = False,
    compress: bool = False,
) -> None:
    """Saves a mapping of names to tensors in the format of the suffix, or one tensor as `.npy`.

    A tensor is anything that `array` takes. A File keeps its metadata unless other is given.
    `dtype` converts the floating-point and quantized tensors, but for the scales of 8- and 4-bit
    weights and the names that match a shell pattern in `keep_dtype`. A value that does not fit is
    an error, unless `saturate` clamps it. `compress` deflates an npz. If the save fails, what was
    at `path` stays as it was.
    """
    if isinstance(tensors, File):
        for name in tensors:
            if not tensors.info(name).has_data:
                raise ValueError(f"tensor {name!r} is dataless, so it has no values to save")
        convert(tensors, path, save_options(dtype, keep_dtype, saturate, compress), metadata)
        return
    if not isinstance(tensors, Mapping):
        if _native.format_from_path(os.fsencode(path)) != _native.FORMATS["npy"]:
            found = type(tensors).__name__
            raise TypeError(f"tensors must map names to tensors, except for .npy, not be a {found}")
        tensors = {"arr_0": tensors}
    with Writer(
        os.fspath(path), dtype=dtype, keep_dtype=keep_dtype, saturate=saturate, compress=compress
    ) as writer:
        for key, value in (metadata or {}).items():
            writer.add_metadata(key, value)
        for name in tensors:
            _check_text(name, "a tensor's name")
            with _values(name, tensors[name]) as values:
                _native.declare_like(writer, name, values)
        for name in tensors:
            writer.write(name, tensors[name])


def convert(
    file: File,
    path: Path,
    options: SaveOptions,
    metadata: Mapping[str, str] | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> list[str]:
    """Gives a line for each kind of thing that the new file could not hold."""
    if metadata is not None:
        texts = [text for entry in metadata.items() for text in _checked_entry(*entry)]
        options = options._replace(metadata=texts)
    return _native.convert_file(file, os.fsencode(path), options, progress)


def _checked_entry(key: str, value: str) -> tuple[str, str]:
    _check_text(key, "a metadata key")
    _check_text(value, f"the metadata value for {key!r}")
    return key, value


def _values(name: str, source: object) -> Tensor:
    try:
        return values_of(source, None)
    except TypeError as error:
        raise TypeError(f"tensor {name!r}: {error}") from None
    except BufferError as error:
        raise BufferError(f"tensor {name!r}: {error}") from None


def _check_text(text: object, what: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} has a NUL character in it")
    text.encode()  # Raises for a lone surrogate.
