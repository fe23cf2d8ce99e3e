"""`tensorbuf convert`."""

from __future__ import annotations

import signal

from .._dtype import DType
from .._file import File
from .._writer import Writer, declare_all, is_npy
from .terminal import format_metadata, progress_bar, report


def convert(file: File, path: str, dtype: DType | None) -> None:
    with Writer(path) as writer:
        lost_keys = _copy_metadata(file, writer)
        declare_all(writer, file, dtype)
        sizes = {name: file.info(name).nbytes for name in file}
        with progress_bar(sum(sizes.values())) as advance:
            for name, size in sizes.items():
                writer.write(name, file[name])
                advance(size)
        # A commit cannot be undone, and an interrupted command must leave the old file.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    if lost_keys:
        more = f" and {len(lost_keys) - 1} more" if len(lost_keys) > 1 else ""
        report(f'warning: "{path}" cannot hold metadata; left out "{lost_keys[0]}"{more}')
    if is_npy(path) and (name := next(iter(file))) != "arr_0":
        report(f'warning: "{path}" cannot hold names; left out the name "{name}"')


def _copy_metadata(file: File, writer: Writer) -> list[str]:
    """Returns the keys that the format has no place for."""
    metadata = file.metadata
    try:
        for key, value in metadata.items():
            writer.add_metadata(key, format_metadata(value))
    except NotImplementedError:
        return list(metadata)
    return []
