"""Comparing two files, and checking one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias, final

from . import _native
from ._file import File, opened
from ._range_reader import BinaryFile
from ._storage import Path

Kind: TypeAlias = Literal["only in first", "only in second", "shape", "dtype", "values"]
# By the bits of TB_DIFF_*.
_KINDS: tuple[Kind, ...] = ("only in first", "only in second", "shape", "dtype", "values")
# What one tensor of a file can fail with.
UNREADABLE = (ValueError, NotImplementedError, MemoryError)


@final
@dataclass(frozen=True, slots=True)
class Difference:
    """How two tensors differ. It is false if they do not.

    `count` elements differ by more than the tolerances. The largest differences are those of all
    elements, and the relative one is `abs(a - b) / abs(b)`.
    """

    kinds: tuple[Kind, ...]
    count: int
    max_absolute: float
    max_relative: float

    def __bool__(self) -> bool:
        return bool(self.kinds)


@final
@dataclass(frozen=True, slots=True)
class Finding:
    """What is wrong with a tensor. `error` tells why it could not be read, if so."""

    nan_count: int = 0
    infinity_count: int = 0
    error: str | None = None


def diff(
    first: File | Path | BinaryFile,
    second: File | Path | BinaryFile,
    *,
    atol: float = 0,
    rtol: float = 0,
) -> dict[str, Difference]:
    """Compares two files of any formats, and gives an entry for every name in either.

    The tolerances are those of NumPy's `isclose`, and NaN equals NaN. `any(result.values())` tells
    whether the files differ.
    """
    with opened(first) as one, opened(second) as other:
        return {key: diff_tensor(one, other, key, atol, rtol) for key in keys_of_both(one, other)}


def keys_of_both(first: File, second: File) -> list[str]:
    return list(dict.fromkeys([*first, *first.ties, *second, *second.ties]))


def diff_tensor(first: File, second: File, key: str, atol: float, rtol: float) -> Difference:
    flags, count, absolute, relative = _native.diff_tensor(
        first, second, key, float(atol), float(rtol)
    )
    kinds = tuple(kind for bit, kind in enumerate(_KINDS) if flags >> bit & 1)
    return Difference(kinds, count, absolute, relative)


def verify(source: File | Path | BinaryFile) -> dict[str, Finding]:
    """Reads every tensor, and gives those that are damaged or hold NaNs or infinities."""
    findings = {}
    with opened(source) as file:
        for index, key in enumerate(file):
            try:
                finding = Finding(*_native.verify_tensor(file, index))
            except UNREADABLE as error:
                finding = Finding(error=str(error))
            if finding != Finding():
                findings[key] = finding
    return findings
