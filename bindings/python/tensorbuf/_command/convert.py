"""`tensorbuf convert`."""

from __future__ import annotations

import signal

from .. import _writer
from .._file import File
from .terminal import progress_bar, report


def convert(file: File, path: str, options: _writer.SaveOptions) -> None:
    with progress_bar() as draw:

        def progress(done: int, total: int) -> None:
            draw(done, total)
            if done == total:
                # A commit cannot be undone, and an interrupted command must leave the old file.
                signal.signal(signal.SIGINT, signal.SIG_IGN)

        warnings = _writer.convert(file, path, options, progress=progress)
    for warning in warnings:
        report(f"warning: {warning}")
