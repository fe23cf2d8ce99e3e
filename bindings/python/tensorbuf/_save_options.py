"""The keywords that every way of saving takes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from . import _native
from ._dtype import DTypeLike, type_code
from ._metadata import check_text
from ._resource import unsigned
from ._storage import Path


class SaveOptions(NamedTuple):
    """The fields of TB_SaveOptions."""

    flags: int
    format: int
    dtype: int
    keep_dtype: list[str]
    metadata: list[tuple[str, str, bool, int]] | None
    max_shard_bytes: int


def save_options(
    dtype: DTypeLike | None,
    keep_dtype: str | Iterable[str],
    saturate: bool,
    compress: bool,
    max_shard_size: int | str | None,
) -> SaveOptions:
    flags = (_native.SAVE_COMPRESS if compress else 0) | (_native.COPY_SATURATE if saturate else 0)
    code = 0 if dtype is None else type_code(dtype)
    limit = 0 if max_shard_size is None else shard_bytes(max_shard_size)
    return SaveOptions(flags, 0, code, patterns_in(keep_dtype, "keep_dtype"), None, limit)


def patterns_in(given: str | Iterable[str], option: str) -> list[str]:
    patterns = [given] if isinstance(given, str) else list(given)
    for pattern in patterns:
        check_text(pattern, f"a pattern in {option}")
    return patterns


def shard_bytes(size: int | str) -> int:
    """As Hugging Face reads it: a GB is 10**9 bytes, and a GiB 2**30."""
    if isinstance(size, str):
        parts = re.fullmatch(r"\s*(\d{1,20}(?:\.\d{1,20})?)\s*(?:([KMGT])(I?))?B?\s*", size.upper())
        if not parts:
            raise ValueError(f"max_shard_size is {size!r}, not a size such as 5GB or 500MiB")
        number, unit, binary = parts.groups()
        size = int(Fraction(number) * (1024 if binary else 1000) ** " KMGT".index(unit or " "))
    if not 0 < unsigned(size, "max_shard_size") < 2**63:
        raise ValueError(f"max_shard_size must be from 1 to 2**63 - 1 bytes, not {size}")
    return size


def names_format(path: Path | None, format: str) -> bool:
    return (
        path is not None and _native.format_from_path(os.fsencode(path)) == _native.FORMATS[format]
    )
