"""`tensorbuf convert`."""

from __future__ import annotations

import signal

from .._dtype import DType
from .._file import File
from .._writer import Writer, declare, is_npy
from .terminal import format_metadata, progress_bar, report

# What no format that is written has a place for, and what becomes of it.
_LOSSES = {
    "signature": "signatures; left out that of",
    "variable": "variable states; left out that of",
    "sparsity": "sparsity; stored every element of",
}


def convert(file: File, path: str, dtype: DType | None, compress: bool) -> None:
    infos = {key: file.info(key) for key in file}
    saved = {key: info for key, info in infos.items() if info.has_data}
    with Writer(path, compress=compress) as writer:
        lost_keys = _copy_metadata(file, writer)
        for key in saved:
            declare(writer, file, key, dtype)
        with progress_bar(sum(info.nbytes for info in saved.values())) as advance:
            for key, info in saved.items():
                writer.write(key, file[key])
                advance(info.nbytes)
        # A commit cannot be undone, and an interrupted command must leave the old file.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    _warn(path, "metadata; left out", lost_keys)
    _warn(path, "dataless tensors; left out", [key for key in infos if key not in saved])
    for part, loss in _LOSSES.items():
        _warn(path, loss, [key for key, info in saved.items() if part in info.description])
    strings = [key for key, info in saved.items() if info.dtype == "string"]
    _warn(path, "strings as text; stored the bytes of", strings)
    if is_npy(path):
        _warn(path, "names; left out the name", [key for key in saved if key != "arr_0"])
    else:
        _warn(path, "a name twice; used", [key for key, info in saved.items() if key != info.name])


def _warn(path: str, loss: str, keys: list[str]) -> None:
    if keys:
        more = f" and {len(keys) - 1} more" if len(keys) > 1 else ""
        report(f'warning: "{path}" cannot hold {loss} "{keys[0]}"{more}')


def _copy_metadata(file: File, writer: Writer) -> list[str]:
    """Returns the keys that the format has no place for."""
    metadata = file.metadata
    try:
        for key, value in metadata.items():
            writer.add_metadata(key, format_metadata(value))
    except NotImplementedError:
        return list(metadata)
    return []
