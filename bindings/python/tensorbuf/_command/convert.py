"""`tensorbuf convert`."""

from __future__ import annotations

import argparse
import signal

from .. import _writer
from .._file import File
from .terminal import progress_bar, report

_KEYWORDS = (
    "include",
    "exclude",
    "rename",
    "dequantize",
    "dtype",
    "keep_dtype",
    "saturate",
    "compress",
    "max_shard_size",
)


def convert(file: File, arguments: argparse.Namespace) -> None:
    with progress_bar() as draw:

        def progress(done: int, total: int) -> None:
            draw(done, total)
            if done == total:
                # A commit cannot be undone, and an interrupted command must leave the old file.
                signal.signal(signal.SIGINT, signal.SIG_IGN)

        keywords = {name: getattr(arguments, name) for name in _KEYWORDS}
        warnings = _writer.convert(file, arguments.out, progress=progress, **keywords)
    for warning in warnings:
        report(f"warning: {warning}")
