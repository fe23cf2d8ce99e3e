"""Text for people to read: escapes, sizes, columns and the progress bar."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._making import Description
    from .._quantization import Quantization

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_MAX_COLUMN_WIDTH = 80
_MAX_BAR_WIDTH = 40
_SECONDS_PER_FRAME = 0.05


def printable(text: str) -> str:
    """Spells out what could steer a terminal, break a line or reorder it. All output uses it."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def report(message: str) -> None:
    print(f"tensorbuf: {printable(message)}", file=sys.stderr)


def format_error(error: Exception | str) -> str:
    """The message, without the name of the C function that failed, and with our own flags."""
    message = re.sub(r"^TB_\w+: ", "", str(error))
    for option in ("(keep_dtype)", "(saturate)", "(untyped_dtype)"):
        message = message.replace(option, f"(--{option[1:].replace('_', '-')}")
    return message or type(error).__name__


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def format_size(nbytes: int) -> str:
    power = min(max(nbytes.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{nbytes / 1024**power:.1f} {_UNITS[power]}" if power else f"{nbytes} B"


def format_metadata(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def format_description(description: Description) -> Iterator[tuple[str, str]]:
    """A label and a summary for each part."""
    if signature := description.get("signature"):
        yield "signature", "of unknown rank" if signature is ... else str(list(signature))
    if description.get("variable"):
        yield "kind", "variable"
    if quantization := description.get("quantization"):
        yield "quantized", _format_quantization(quantization)
    if sparsity := description.get("sparsity"):
        forms = ("dense" if level.segments is None else "CSR" for level in sparsity.levels)
        yield "sparse", f"with levels {', '.join(forms)}"


def _format_quantization(quantization: Quantization) -> str:
    if quantization.block_size:
        return f"in blocks of {quantization.block_size} along axis {quantization.axis}"
    if len(quantization.scales) != 1:
        return f"per channel along axis {quantization.axis}"
    return f"with scale {quantization.scale:.6g}, zero point {quantization.zero_point}"


def columns(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    """Lines up each column to the left (<) or right (>). A row's further cells are left as is."""
    widths = [
        min(max((len(row[column]) for row in rows), default=0), _MAX_COLUMN_WIDTH)
        for column in range(len(alignments))
    ]
    formats = [f"{side}{width or ''}" for side, width in zip(alignments, widths, strict=True)]
    for row in rows:
        yield "  ".join([*map(format, row, formats), *row[len(formats) :]]).rstrip()


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Gives a function that shows how many bytes are done of all, if stderr is a terminal."""
    if not os.isatty(2):
        yield lambda done, total: None
        return
    next_frame = 0.0

    def draw(done: int, total: int) -> None:
        nonlocal next_frame
        if time.monotonic() >= next_frame or done == total:
            next_frame = time.monotonic() + _SECONDS_PER_FRAME
            print("\r" + _frame(done, total), end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if next_frame:
            print(file=sys.stderr)


def _frame(done: int, total: int) -> str:
    # A line that wraps cannot be drawn over. The terminal may also add "^C" to it.
    room = (os.get_terminal_size(2).columns or 80) - len("^C ")
    percent = 100 * done // total if total else 100
    figures = f"{percent:3}% {format_size(done):>10} of {format_size(total)}"
    width = min(room - len(figures) - len("[] "), _MAX_BAR_WIDTH)
    if width < 1:
        return figures[:room]
    return f"[{'#' * (width * percent // 100):{width}}] {figures}"
