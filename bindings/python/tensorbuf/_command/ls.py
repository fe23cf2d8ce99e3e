"""`tensorbuf ls`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._file import File, TensorInfo, info_at
from .terminal import columns, format_error, format_metadata, format_size, printable

_MAX_VALUE_LENGTH = 60


class _Unreadable(NamedTuple):
    name: str
    error: str


def as_table(file: File) -> Iterator[str]:
    entries = list(_entries(file))
    if entries:
        yield from columns(
            [("NAME", "DTYPE", "SHAPE", "SIZE", "DATA"), *map(_row, entries)], "<<<>"
        )
    total = sum(entry.nbytes for entry in entries if isinstance(entry, TensorInfo))
    yield f"{len(entries)} tensor{'' if len(entries) == 1 else 's'}, {format_size(total)}"
    rows = [(printable(key), _abridge(value)) for key, value in file.metadata.items()]
    if rows:
        yield ""
        yield from columns([("METADATA", "VALUE"), *rows], "<")


def as_json(file: File) -> Iterator[str]:
    """One line, in ASCII. JSON has no NaN or infinity, so those become strings."""
    metadata = json.loads(json.dumps(file.metadata), parse_constant=str)
    tensors = [entry._asdict() for entry in _entries(file)]
    yield json.dumps({"tensors": tensors, "metadata": metadata})


def _entries(file: File) -> Iterator[TensorInfo | _Unreadable]:
    for index, name in enumerate(file):
        try:
            yield info_at(file, index)
        except (ValueError, NotImplementedError, MemoryError) as error:
            yield _Unreadable(name, format_error(error))


def _row(entry: TensorInfo | _Unreadable) -> tuple[str, ...]:
    name = printable(entry.name)
    if isinstance(entry, _Unreadable):
        return name, "?", "?", "?", f"unreadable: {entry.error}"
    data = "mapped" if entry.mapped else "copied"
    return name, entry.dtype, str(list(entry.shape)), format_size(entry.nbytes), data


def _abridge(value: Any) -> str:  # noqa: ANN401
    text = format_metadata(value)
    if len(text) <= _MAX_VALUE_LENGTH:
        return text
    unit = "characters" if isinstance(value, str) else "items"
    return f"{text[:_MAX_VALUE_LENGTH]}... ({len(value)} {unit})"
