"""`tensorbuf ls`."""

from __future__ import annotations

import dataclasses
import json
from array import array
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._file import File, TensorInfo
from .._inspect import UNREADABLE
from .terminal import (
    columns,
    format_count,
    format_description,
    format_error,
    format_metadata,
    format_size,
    printable,
)

_MAX_VALUE_LENGTH = 60


class _Unreadable(NamedTuple):
    error: str


def as_table(file: File) -> Iterator[str]:
    entries = {key: _entry(file, key) for key in file}
    if entries:
        heads = ("NAME", "DTYPE", "SHAPE", "SIZE", "DATA")
        yield from columns([heads, *map(_row, entries, entries.values())], "<<<>")
    total = sum(
        entry.nbytes
        for entry in entries.values()
        if isinstance(entry, TensorInfo) and entry.has_data
    )
    yield f"{format_count(len(entries), 'tensor')}, {format_size(total)}"
    rows = [(printable(key), _abridge(value)) for key, value in file.metadata.items()]
    if rows:
        yield ""
        yield from columns([("METADATA", "VALUE"), *rows], "<")


def as_json(file: File) -> Iterator[str]:
    """One line, in ASCII. JSON has no NaN or infinity, so those become strings."""
    metadata = json.loads(json.dumps(file.metadata), parse_constant=str)
    tensors = [_json_object(key, _entry(file, key)) for key in file]
    yield json.dumps({"tensors": tensors, "metadata": metadata}, default=_plain)


def _entry(file: File, key: str) -> TensorInfo | _Unreadable:
    try:
        return file.info(key)
    except UNREADABLE as error:
        return _Unreadable(format_error(error))


def _row(key: str, entry: TensorInfo | _Unreadable) -> tuple[str, ...]:
    name = printable(key) or '""'
    if isinstance(entry, _Unreadable):
        return name, "?", "?", "?", f"unreadable: {entry.error}"
    data = "mapped" if entry.mapped else "copied" if entry.has_data else "none"
    notes = [f"{part} {text}" for part, text in format_description(entry.description)]
    size = format_size(entry.nbytes)
    return name, entry.dtype, str(list(entry.shape)), size, "; ".join([data, *notes])


def _json_object(key: str, entry: TensorInfo | _Unreadable) -> dict[str, object]:
    """What only some formats have is left out where it says nothing."""
    if isinstance(entry, _Unreadable):
        return {"name": key, "error": entry.error}
    fields = {**vars(entry), **entry.description, "name": key}
    del fields["description"]
    if entry.has_data:
        del fields["has_data"]
    return fields if key == entry.name else {**fields, "repeated_name": entry.name}


def _plain(value: object) -> object:
    """A description's parts in JSON's types. An unknown rank is null."""
    if isinstance(value, array):
        return value.tolist()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _abridge(value: Any) -> str:  # noqa: ANN401
    text = format_metadata(value)
    if len(text) <= _MAX_VALUE_LENGTH:
        return text
    unit = "characters" if isinstance(value, str) else "items"
    return f"{text[:_MAX_VALUE_LENGTH]}... ({len(value)} {unit})"
